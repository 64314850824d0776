import operator
import os
import sys
import time

from segassay.registry.registry import load_registry
from segassay.workers.runner import Runner


def test_a_head_start_hands_over_to_workers_and_keeps_order_and_notes_single(caplog):
    def work(number):
        from segassay.messages import log

        log.warning("The same note.")
        time.sleep(0.02)
        return number, os.getpid()

    def until_a_worker_answers():
        while not any(process != os.getpid() for _, process in done):
            yield len(given)
            given.append(None)

    done, given = [], []
    with Runner(load_registry(), jobs=2, head_start=True) as runner:
        for result in runner.map(work, until_a_worker_answers()):
            done.append(result)
    assert [number for number, _ in done] == list(range(len(given)))
    assert done[0][1] == os.getpid()
    assert caplog.messages == ["The same note."]


def test_a_function_of_the_users_script_reaches_a_worker_that_cannot_import_it(monkeypatch):
    script = vars(sys.modules["__main__"])
    monkeypatch.setitem(script, "answer", None)
    exec("def answer(): return 42", script)
    with Runner(load_registry(), jobs=1) as runner:
        assert list(runner.map(operator.call, [script["answer"], lambda: 7])) == [42, 7]
