<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="7" failures="2" errors="0" time="1.722060">
	<testsuite tests="7" failures="2" time="0.013000" name="example.invalid/bot" timestamp="2027-01-02T12:11:54Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.invalid/bot" name="TestAnswers/refund" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers/refund&#xA;    bot_test.go:30: wrong at first&#xA;    --- FAIL: TestAnswers/refund (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers&#xA;--- FAIL: TestAnswers (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/sizes" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/returns" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestGreeting" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/refund" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers" time="0.000000"></testcase>
	</testsuite>
</testsuites>