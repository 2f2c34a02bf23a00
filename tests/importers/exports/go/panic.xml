<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" failures="2" errors="0" time="0.952698">
	<testsuite tests="3" failures="2" time="0.015000" name="example.invalid/bot" timestamp="2027-01-02T12:11:52Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.invalid/bot" name="TestAnswers/refund" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers/refund&#xA;    --- FAIL: TestAnswers/refund (0.00s)&#xA;panic: assignment to entry in nil map [recovered]&#xA;&#x9;panic: assignment to entry in nil map&#xA;&#xA;goroutine 8 [running]:&#xA;testing.tRunner.func1.2({0x508f00, 0x551f70})&#xA;&#x9;testing/testing.go:1396 +0x24e&#xA;testing.tRunner.func1()&#xA;&#x9;testing/testing.go:1399 +0x39f&#xA;panic({0x508f00, 0x551f70})&#xA;&#x9;runtime/panic.go:884 +0x212&#xA;example.invalid/bot.TestAnswers.func1(0xc000007d40?)&#xA;&#x9;example.invalid/bot/bot_test.go:24 +0xa7&#xA;testing.tRunner(0xc0000961a0, 0xc0000265d0)&#xA;&#x9;testing/testing.go:1446 +0x10b&#xA;created by testing.(*T).Run&#xA;&#x9;testing/testing.go:1493 +0x35f&#xA;exit status 2&#xA;</failure>
		</testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAnswers&#xA;--- FAIL: TestAnswers (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.invalid/bot" name="TestAnswers/sizes" time="0.000000"></testcase>
	</testsuite>
</testsuites>