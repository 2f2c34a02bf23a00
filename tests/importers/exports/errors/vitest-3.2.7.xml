<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="23" failures="17" errors="0" time="0.078414222">
    <testsuite name="v/faq.test.mjs" timestamp="2026-12-26T08:37:05.488Z" hostname="host" tests="22" failures="16" errors="0" skipped="3" time="0.078414222">
        <testcase classname="v/faq.test.mjs" name="faq &gt; answers correctly" time="0.003279908">
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; answers correctly" time="0.012924449">
            <failure message="expected 2 not to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 2 not to be 2 // Object.is equality
 ❯ v/faq.test.mjs:4:66
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; answers correctly" time="0.000419319">
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; passes" time="0.000170058">
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; wrong" time="0.005751565">
            <failure message="expected &apos;no&apos; to be &apos;yes&apos; // Object.is equality" type="AssertionError">
AssertionError: expected &apos;no&apos; to be &apos;yes&apos; // Object.is equality

Expected: &quot;yes&quot;
Received: &quot;no&quot;

 ❯ v/faq.test.mjs:6:36
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; wrong with an error in the answer" time="0.002663486">
            <failure message="expected &apos;429 Rate limit; timed out&apos; to contain &apos;yes&apos;" type="AssertionError">
AssertionError: expected &apos;429 Rate limit; timed out&apos; to contain &apos;yes&apos;

Expected: &quot;yes&quot;
Received: &quot;429 Rate limit; timed out&quot;

 ❯ v/faq.test.mjs:7:87
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; wrong by node assert" time="0.002294063">
            <failure message="&apos;no&apos; == &apos;yes&apos;" type="AssertionError">
AssertionError: &apos;no&apos; == &apos;yes&apos;

Expected: &quot;yes&quot;
Received: &quot;no&quot;

 ❯ v/faq.test.mjs:8:45
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; wrong by a custom matcher" time="0.003989287">
            <failure message="The answer is rude" type="Error">
Error: The answer is rude
 ❯ v/faq.test.mjs:9:148
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; wrong by snapshot" time="0.007700032">
            <failure message="Snapshot `faq &gt; wrong by snapshot 1` mismatched" type="Error">
Error: Snapshot `faq &gt; wrong by snapshot 1` mismatched

Expected: &quot;&quot;yes&quot;&quot;
Received: &quot;&quot;no&quot;&quot;

 ❯ v/faq.test.mjs:10:48
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; wrong by resolves" time="0.003155306">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; wrong by not throwing" time="0.003808552">
            <failure message="promise resolved &quot;1&quot; instead of rejecting" type="AssertionError">
AssertionError: promise resolved &quot;1&quot; instead of rejecting

- Expected: 
Error {
  &quot;message&quot;: &quot;rejected promise&quot;,
}

+ Received: 
1

 ❯ v/faq.test.mjs:12:68
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; provider error under resolves" time="0.001383617">
            <failure message="promise rejected &quot;Error: 429 Rate limit reached&quot; instead of resolving" type="AssertionError">
AssertionError: promise rejected &quot;Error: 429 Rate limit reached&quot; instead of resolving
 ❯ v/faq.test.mjs:13:118

Caused by: Error: 429 Rate limit reached
 ❯ v/faq.test.mjs:13:81
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; times out" time="0.023489039">
            <failure message="Test timed out in 20ms.
If this is a long-running test, pass a timeout value as the last argument or configure it globally with &quot;testTimeout&quot;." type="Error">
Error: Test timed out in 20ms.
If this is a long-running test, pass a timeout value as the last argument or configure it globally with &quot;testTimeout&quot;.
 ❯ v/faq.test.mjs:14:3
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; provider error" time="0.00081014">
            <failure message="429 Rate limit reached" type="Error">
Error: 429 Rate limit reached
 ❯ v/faq.test.mjs:15:38
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; named provider error" time="0.000771294">
            <failure message="Overloaded" type="AI_APICallError">
AI_APICallError: Overloaded
 ❯ v/faq.test.mjs:16:48
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; type error" time="0.000580553">
            <failure message="Cannot read properties of null (reading &apos;x&apos;)" type="TypeError">
TypeError: Cannot read properties of null (reading &apos;x&apos;)
 ❯ v/faq.test.mjs:17:33
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; fetch failed" time="0.000615259">
            <failure message="fetch failed" type="TypeError">
TypeError: fetch failed
 ❯ v/faq.test.mjs:18:36
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; throws a string" time="0.000170843">
            <failure message="boom">
Unknown Error: boom
            </failure>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; skipped" time="0">
            <skipped/>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="faq &gt; todo" time="0">
            <skipped/>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="hook &gt; after a broken hook" time="0">
            <skipped/>
        </testcase>
        <testcase classname="v/faq.test.mjs" name="hook" time="0.000846736">
            <failure message="no key" type="Error">
Error: no key
 ❯ v/faq.test.mjs:23:50
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="v/load.test.mjs" timestamp="2026-12-26T08:37:05.580Z" hostname="host" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="v/load.test.mjs" name="v/load.test.mjs" time="0">
            <failure message="Cannot find package &apos;ai&apos; imported from &apos;/repo/v/load.test.mjs&apos;" type="Error">
Error: Cannot find package &apos;ai&apos; imported from &apos;/repo/v/load.test.mjs&apos;
 ❯ v/load.test.mjs:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;ERR_MODULE_NOT_FOUND&apos; }
Caused by: Error: Failed to load url ai (resolved id: ai) in /repo/v/load.test.mjs. Does the file exist?
 ❯ loadAndTransform node_modules/vite/dist/node/chunks/config.js:22907:33
            </failure>
        </testcase>
    </testsuite>
</testsuites>
