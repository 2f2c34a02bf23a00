<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="0" errors="0" time="41.244385">
	<testsuite tests="5" failures="0" time="0.019000" name="example.invalid/bot" timestamp="2027-01-02T12:11:07Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.invalid/bot" name="TestAnswers/sizes" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/refund" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/returns" time="0.000000"></testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers" time="0.010000"></testcase>
		<testcase classname="example.invalid/bot" name="TestGreeting" time="0.000000"></testcase>
	</testsuite>
</testsuites>