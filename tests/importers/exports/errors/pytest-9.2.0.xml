<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="3" failures="8" skipped="1" tests="15" time="0.098" timestamp="2026-12-26T08:37:11.757167+00:00" hostname="host"><testcase classname="" name="test_load" time="0.000"><error message="collection failure">ImportError while importing test module '/repo/test_load.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
test_load.py:1: in &lt;module&gt;
    import absent
E   ModuleNotFoundError: No module named 'absent'</error></testcase><testcase classname="test_a" name="test_wrong_then_teardown" time="0.001"><failure message="assert 1 == 2">bad_teardown = None

&gt;   def test_wrong_then_teardown(bad_teardown): assert 1 == 2
                                                ^^^^^^^^^^^^^
E   assert 1 == 2

test_a.py:7: AssertionError</failure></testcase><testcase classname="test_a" name="test_wrong_then_teardown" time="0.000"><error message="failed on teardown with &quot;ConnectionError: gone&quot;">@pytest.fixture
    def bad_teardown():
        yield
&gt;       raise ConnectionError("gone")
E       ConnectionError: gone

test_a.py:6: ConnectionError</error></testcase><testcase classname="test_a" name="test_pass_then_teardown" time="0.001"><error message="failed on teardown with &quot;ConnectionError: gone&quot;">@pytest.fixture
    def bad_teardown():
        yield
&gt;       raise ConnectionError("gone")
E       ConnectionError: gone

test_a.py:6: ConnectionError</error></testcase><testcase classname="test_a" name="test_rerun_passes" time="0.001" /><testcase classname="test_a" name="test_rerun_passes" time="0.000" /><testcase classname="test_a" name="test_rerun_fails" time="0.001" /><testcase classname="test_a" name="test_rerun_fails" time="0.001" /><testcase classname="test_a" name="test_rerun_fails" time="0.000"><failure message="assert 0">@pytest.mark.flaky(reruns=2)
&gt;   def test_rerun_fails(): assert 0
                            ^^^^^^^^
E   assert 0

test_a.py:13: AssertionError</failure></testcase><testcase classname="test_a" name="test_fail" time="0.000"><failure message="Failed: 429 is not the answer">&gt;   def test_fail(): pytest.fail("429 is not the answer")
                     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
E   Failed: 429 is not the answer

test_a.py:14: Failed</failure></testcase><testcase classname="test_a" name="test_bare" time="0.000"><failure message="Exception: boom">&gt;   def test_bare(): raise Exception("boom")
                     ^^^^^^^^^^^^^^^^^^^^^^^
E   Exception: boom

test_a.py:15: Exception</failure></testcase><testcase classname="test_a" name="test_xpass" time="0.000"><failure message="[XPASS(strict)] ">[XPASS(strict)] </failure></testcase><testcase classname="test_a" name="test_xfail_provider" time="0.000"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="test_a" name="test_group" time="0.000"><failure message="ConnectionError('x') [single exception in ExceptionGroup]">+ Exception Group Traceback (most recent call last):
  |   File "/repo/test_a.py", line 20, in test_group
  |     def test_group(): raise ExceptionGroup("unhandled errors in a TaskGroup", [ConnectionError("x")])
  |                       ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)
  +-+---------------- 1 ----------------
    | ConnectionError: x
    +------------------------------------</failure></testcase><testcase classname="test_a.T" name="test_sub" time="0.006"><failure message="AssertionError: 0 != 1">self = &lt;test_a.T testMethod=test_sub&gt;

    def test_sub(self):
        for i in range(3):
&gt;           with self.subTest(i=i): self.assertEqual(i, 1)
                                    ^^^^^^^^^^^^^^^^^^^^^^
E           AssertionError: 0 != 1

test_a.py:24: AssertionError</failure><failure message="AssertionError: 2 != 1">self = &lt;test_a.T testMethod=test_sub&gt;

    def test_sub(self):
        for i in range(3):
&gt;           with self.subTest(i=i): self.assertEqual(i, 1)
                                    ^^^^^^^^^^^^^^^^^^^^^^
E           AssertionError: 2 != 1

test_a.py:24: AssertionError</failure></testcase></testsuite></testsuites>