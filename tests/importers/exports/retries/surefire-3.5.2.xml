<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" version="3.0.2" name="bot.AnswerTest" time="0.02" tests="2" errors="0" skipped="0" failures="1">
  <testcase name="wrongTwiceThenRight" classname="bot.AnswerTest" time="0.002">
    <flakyFailure message="expected: &lt;refund&gt; but was: &lt;other&gt;" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: expected: <refund> but was: <other>
	at bot.AnswerTest.wrongTwiceThenRight(AnswerTest.java:8)
]]></stackTrace>
    </flakyFailure>
    <flakyFailure message="expected: &lt;refund&gt; but was: &lt;other&gt;" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: expected: <refund> but was: <other>
	at bot.AnswerTest.wrongTwiceThenRight(AnswerTest.java:8)
]]></stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="outageThenRight" classname="bot.AnswerTest" time="0.0">
    <flakyError message="Connection refused" type="java.net.ConnectException">
      <stackTrace><![CDATA[java.net.ConnectException: Connection refused
	at bot.AnswerTest.outageThenRight(AnswerTest.java:10)
]]></stackTrace>
    </flakyError>
  </testcase>
  <testcase name="right" classname="bot.AnswerTest" time="0.002"/>
  <testcase name="wrong" classname="bot.AnswerTest" time="0.007">
    <failure message="expected: &lt;refund&gt; but was: &lt;other&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: expected: <refund> but was: <other>
	at bot.AnswerTest.wrong(AnswerTest.java:7)
]]></failure>
    <rerunFailure message="expected: &lt;refund&gt; but was: &lt;other&gt;" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: expected: <refund> but was: <other>
	at bot.AnswerTest.wrong(AnswerTest.java:7)
]]></stackTrace>
    </rerunFailure>
    <rerunFailure message="expected: &lt;refund&gt; but was: &lt;other&gt;" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: expected: <refund> but was: <other>
	at bot.AnswerTest.wrong(AnswerTest.java:7)
]]></stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="crashThenRight" classname="bot.AnswerTest" time="0.0">
    <flakyError message="no such order" type="java.lang.IllegalStateException">
      <stackTrace><![CDATA[java.lang.IllegalStateException: no such order
	at bot.AnswerTest.crashThenRight(AnswerTest.java:9)
]]></stackTrace>
    </flakyError>
  </testcase>
</testsuite>