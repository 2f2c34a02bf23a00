<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="20" failures="16" errors="1" time="1.161">
  <testsuite name="faq" errors="0" failures="16" skipped="1" timestamp="2026-12-26T08:37:07" time="0.644" tests="20">
    <testcase classname="faq answers correctly" name="faq answers correctly" time="0.006">
    </testcase>
    <testcase classname="faq answers correctly" name="faq answers correctly" time="0.003">
      <failure>Error: expect(received).not.toBe(expected) // Object.is equality

Expected: not 2
    at toBe (/repo/j/faq.test.js:4:66)</failure>
    </testcase>
    <testcase classname="faq answers correctly" name="faq answers correctly" time="0.002">
    </testcase>
    <testcase classname="faq passes" name="faq passes" time="0.001">
    </testcase>
    <testcase classname="faq wrong" name="faq wrong" time="0.005">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: &quot;yes&quot;
Received: &quot;no&quot;
    at Object.toBe (/repo/j/faq.test.js:6:36)</failure>
    </testcase>
    <testcase classname="faq wrong with an error in the answer" name="faq wrong with an error in the answer" time="0.001">
      <failure>Error: expect(received).toContain(expected) // indexOf

Expected substring: &quot;yes&quot;
Received string:    &quot;429 Rate limit; timed out&quot;
    at Object.toContain (/repo/j/faq.test.js:7:87)</failure>
    </testcase>
    <testcase classname="faq wrong by node assert" name="faq wrong by node assert" time="0.003">
      <failure>assert.equal(received, expected)

Expected value to be equal to:
  &quot;yes&quot;
Received:
  &quot;no&quot;

Difference:

- Expected
+ Received

- yes
+ no
    at Object.equal (/repo/j/faq.test.js:8:45)</failure>
    </testcase>
    <testcase classname="faq wrong by a custom matcher" name="faq wrong by a custom matcher" time="0.002">
      <failure>Error: The answer is rude
    at Object.toBePolite (/repo/j/faq.test.js:9:148)</failure>
    </testcase>
    <testcase classname="faq wrong by snapshot" name="faq wrong by snapshot" time="0.005">
      <failure>Error: expect(received).toMatchInlineSnapshot(snapshot)

Snapshot name: `faq wrong by snapshot 1`

Snapshot: &quot;yes&quot;
Received: &quot;no&quot;
    at Object.toMatchInlineSnapshot (/repo/j/faq.test.js:10:48)</failure>
    </testcase>
    <testcase classname="faq wrong by resolves" name="faq wrong by resolves" time="0.002">
      <failure>Error: expect(received).resolves.toBe(expected) // Object.is equality

Expected: 2
Received: 1
    at Object.toBe (/repo/j/faq.test.js:11:74)</failure>
    </testcase>
    <testcase classname="faq wrong by not throwing" name="faq wrong by not throwing" time="0.009">
      <failure>Error: expect(received).rejects.toThrow()

Received promise resolved instead of rejected
Resolved to value: 1
    at Object.expect (/repo/j/faq.test.js:12:51)</failure>
    </testcase>
    <testcase classname="faq provider error under resolves" name="faq provider error under resolves" time="0.002">
      <failure>Error: expect(received).resolves.toBe()

Received promise rejected instead of resolved
Rejected to value: [Error: 429 Rate limit reached]
    at Object.expect (/repo/j/faq.test.js:13:59)</failure>
    </testcase>
    <testcase classname="faq times out" name="faq times out" time="0.023">
      <failure>Error: thrown: &quot;Exceeded timeout of 20 ms for a test.
Add a timeout value to this test to increase the timeout, if this is a long-running test. See https://jestjs.io/docs/api#testname-fn-timeout.&quot;

[cause]: Error: thrown: &quot;Exceeded timeout of 20 ms for a test.
Add a timeout value to this test to increase the timeout, if this is a long-running test. See https://jestjs.io/docs/api#testname-fn-timeout.&quot;
    at it (/repo/j/faq.test.js:14:3)
    at Object.describe (/repo/j/faq.test.js:3:1)</failure>
    </testcase>
    <testcase classname="faq provider error" name="faq provider error" time="0.001">
      <failure>Error: 429 Rate limit reached
    at Object.&lt;anonymous&gt; (/repo/j/faq.test.js:15:38)</failure>
    </testcase>
    <testcase classname="faq named provider error" name="faq named provider error" time="0.003">
      <failure>AI_APICallError: Overloaded
    at Object.&lt;anonymous&gt; (/repo/j/faq.test.js:16:48)</failure>
    </testcase>
    <testcase classname="faq type error" name="faq type error" time="0.001">
      <failure>TypeError: Cannot read properties of null (reading &apos;x&apos;)
    at Object.x (/repo/j/faq.test.js:17:33)</failure>
    </testcase>
    <testcase classname="faq fetch failed" name="faq fetch failed" time="0.005">
      <failure>TypeError: fetch failed
    at Object.&lt;anonymous&gt; (/repo/j/faq.test.js:18:36)</failure>
    </testcase>
    <testcase classname="faq throws a string" name="faq throws a string" time="0">
      <failure>Error: thrown: &quot;boom&quot;

[cause]: Error: thrown: &quot;boom&quot;
    at it (/repo/j/faq.test.js:19:3)
    at Object.describe (/repo/j/faq.test.js:3:1)</failure>
    </testcase>
    <testcase classname="faq skipped" name="faq skipped" time="0">
      <skipped/>
    </testcase>
    <testcase classname="faq todo" name="faq todo" time="0">
    </testcase>
    <testcase classname="hook after a broken hook" name="hook after a broken hook" time="0">
      <failure>Error: no key
    at Object.&lt;anonymous&gt; (/repo/j/faq.test.js:23:50)</failure>
    </testcase>
  </testsuite>
  <testsuite name="j/load.test.js" errors="1" failures="0" skipped="0" timestamp="1970-01-01T00:00:00" time="0" tests="0">
    <testcase classname="Test suite failed to run" name="j/load.test.js" time="0">
      <error>  ● Test suite failed to run

    Cannot find module &apos;ai&apos; from &apos;j/load.test.js&apos;

    &gt; 1 | require(&apos;ai&apos;); it(&apos;x&apos;,()=&gt;{})
        | ^
      2 |

      at Object.require (j/load.test.js:1:1)
</error>
    </testcase>
    <testcase classname="Test suite failed to run" name="j/load.test.js" time="0">
      <failure>{&quot;code&quot;:&quot;MODULE_NOT_FOUND&quot;,&quot;hint&quot;:&quot;&quot;,&quot;requireStack&quot;:[&quot;/repo/j/load.test.js&quot;],&quot;siblingWithSimilarExtensionFound&quot;:false,&quot;moduleName&quot;:&quot;ai&quot;,&quot;_originalMessage&quot;:&quot;Cannot find module &apos;ai&apos; from &apos;j/load.test.js&apos;&quot;}</failure>
    </testcase>
  </testsuite>
</testsuites>