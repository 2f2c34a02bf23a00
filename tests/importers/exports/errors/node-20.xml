<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="faq" time="0.028948" disabled="0" errors="0" tests="3" failures="3" skipped="0" hostname="host">
		<testcase name="wrong" time="0.003610" classname="test" failure="'no' == 'yes'">
			<failure type="testCodeFailure" message="'no' == 'yes'">
Error [ERR_TEST_FAILURE]: 'no' == 'yes'
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 'no' == 'yes'
      at TestContext.&lt;anonymous> (file:///repo/n.test.mjs:2:45)
      at new Promise (&lt;anonymous>)
      at Array.map (&lt;anonymous>) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 'no',
    expected: 'yes',
    operator: '=='
  }
}
			</failure>
		</testcase>
		<testcase name="provider" time="0.000273" classname="test" failure="429 Rate limit">
			<failure type="testCodeFailure" message="429 Rate limit">
Error [ERR_TEST_FAILURE]: 429 Rate limit
    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: 429 Rate limit
      at TestContext.&lt;anonymous> (file:///repo/n.test.mjs:2:92)
      at async Promise.all (index 0)
}
			</failure>
		</testcase>
		<testcase name="slow" time="0.022028" classname="test" failure="test timed out after 20ms">
			<failure type="testTimeoutFailure" message="test timed out after 20ms">
[Error [ERR_TEST_FAILURE]: test timed out after 20ms] { code: 'ERR_TEST_FAILURE', failureType: 'testTimeoutFailure', cause: 'test timed out after 20ms' }
			</failure>
		</testcase>
	</testsuite>
	<!-- tests 3 -->
	<!-- suites 1 -->
	<!-- pass 0 -->
	<!-- fail 2 -->
	<!-- cancelled 1 -->
	<!-- skipped 0 -->
	<!-- todo 0 -->
	<!-- duration_ms 428.028263 -->
</testsuites>
