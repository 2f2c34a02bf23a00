<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="2" errors="1" time="1.255899">
	<testsuite tests="5" failures="2" time="0.010000" name="example.invalid/bot/bot" timestamp="2027-01-02T15:26:11Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.invalid/bot/bot" name="TestAnswers/refund" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers/refund&#xA;    bot_test.go:19: got &#34;other&#34;, want &#34;refund&#34;&#xA;    --- FAIL: TestAnswers/refund (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.invalid/bot/bot" name="TestAnswers" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers&#xA;--- FAIL: TestAnswers (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.invalid/bot/bot" name="TestAnswers/sizes" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot/bot" name="TestAnswers/returns" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot/bot" name="TestGreeting" time="0.000000"></testcase>
	</testsuite>
</testsuites>