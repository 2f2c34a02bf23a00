<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" failures="3" errors="0" time="0.789438">
	<testsuite tests="3" failures="3" time="0.006000" name="example.invalid/bot" timestamp="2027-01-02T12:11:53Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.invalid/bot" name="TestAnswers" time="-0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers&#xA;=== RUN   TestAnswers/sizes&#xA;=== RUN   TestAnswers/refund&#xA;exit status 3&#xA;</failure>
		</testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/sizes" time="-0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers/sizes&#xA;</failure>
		</testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/refund" time="-0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers/refund&#xA;exit status 3&#xA;</failure>
		</testcase>
	</testsuite>
</testsuites>