<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="1" errors="0" time="0.870949">
	<testsuite tests="5" failures="1" time="0.014000" name="example.invalid/bot" timestamp="2027-01-02T12:11:54Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.invalid/bot" name="TestAnswers" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers&#xA;=== CONT  TestAnswers&#xA;    bot_test.go:36: the answers took too many tokens&#xA;--- FAIL: TestAnswers (0.00s)&#xA;=== RUN   TestAnswers/sizes&#xA;    --- PASS: TestAnswers/sizes (0.00s)&#xA;=== RUN   TestAnswers/refund&#xA;    --- PASS: TestAnswers/refund (0.00s)&#xA;=== RUN   TestAnswers/returns&#xA;    --- PASS: TestAnswers/returns (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/sizes" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/refund" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/returns" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestGreeting" time="0.000000"></testcase>
	</testsuite>
</testsuites>