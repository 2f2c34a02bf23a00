<testsuite name="Mocha Tests" tests="2" failures="0" errors="2" skipped="0" timestamp="Sat, 26 Dec 2026 08:37:09 GMT" time="0.007">
<testcase classname="faq" name="wrong" file="/repo/m/a.js" time="0.003"><failure>&#x27;no&#x27; == &#x27;yes&#x27;

      + expected - actual

      -no
      +yes
      
AssertionError [ERR_ASSERTION]: &#x27;no&#x27; == &#x27;yes&#x27;
    at Context.&#x3C;anonymous&#x3E; (m/a.js:1:74)</failure></testcase>
<testcase classname="faq" name="provider" file="/repo/m/a.js" time="0"><failure>429 Rate limit
Error: 429 Rate limit
    at Context.&#x3C;anonymous&#x3E; (m/a.js:1:118)</failure></testcase>
</testsuite>
