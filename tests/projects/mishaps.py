"""Scenarios of `test_safety`. Each job is a fork of this process, so the imports are paid once."""

import itertools
import os
import resource
import shutil
import signal
import sys
import traceback
from pathlib import Path

import pandas as pd

from tests.projects.logs import answers, blind, scored
from transcal_core import InputError, Project
from transcal_core.projects import store

REFERENCE, FIRST, SECOND = (scored(number, 60) for number in range(3))
RESCORED = blind(FIRST[:9]).assign(y_pred_proba=0.5)
OLD = Path(__file__).parents[1] / "fixtures" / "project-format-1"
LATE = pd.read_csv(OLD / "table.csv", dtype={"case": str}).query("batch == 'part'")
REFUSED, MIGRATING = 2, ("upgrade", "put_settings", "put_ids")
WRITES = {
    "init": lambda folder: Project.create(folder / "other", REFERENCE),
    "add": lambda folder: Project.open(folder / "model").add(SECOND, name="b"),
    "labels": lambda folder: Project.open(folder / "model").add_labels(answers(FIRST)),
    "correct": lambda folder: Project.open(folder / "model").add(RESCORED, overwrite=True),
    "migrate": lambda folder: Project.open(folder / "old").add_labels(LATE),
}


def start(job, *arguments):
    if process := os.fork():
        return process
    try:
        job(*arguments)
    except BaseException as error:
        if isinstance(error, InputError) and "has room" in str(error):
            os._exit(REFUSED)
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def finish(process):
    return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])


def state(folder):
    """Read every file of every project in the folder, and say what each holds."""
    found = {}
    for path in folder.glob("[!.]*"):
        project = Project.open(path)
        project.pack()
        found[path.name] = [(each.name, each.labelled, each.latest) for each in project.batches]
    return found


def each_write(root, mishap, statuses, steps):
    """Stop each write later and later. It must happen whole, or not at all."""
    project = Project.create(root / "start" / "model", REFERENCE)
    project.add(blind(FIRST), name="a")
    project.add_labels(answers(FIRST[:20]))
    del project
    shutil.copytree(OLD / "table", root / "start" / "old")
    for name, write in WRITES.items():
        write(done := shutil.copytree(root / "start", root / name))
        before, after, mishaps = state(root / "start"), state(done), 0
        assert before != after
        for step in steps():
            folder = shutil.copytree(root / "start", root / f"{name}-{step}")
            status = finish(start(mishap, write, folder, step))
            assert status in statuses, (name, step, status)
            found = state(folder)
            assert found == after or (status and found == before), (name, step)
            if found == before:
                write(folder)
                assert state(folder) == after, (name, step)
            if not status:
                break
            mishaps += 1
        assert mishaps >= 3, name


def killed(root):
    """SIGKILL after each call by which the store changes the disk, and a kill within such calls."""

    def die_at(write, folder, step):
        calls = itertools.count()

        def watch(frame, event, function):
            if event != "c_return" or frame.f_code.co_filename != store.__file__:
                return
            own = frame.f_locals.get("self")
            writing = getattr(own, "_written", None) or frame.f_code.co_name in MIGRATING
            if writing and function.__name__ in ("flush", "execute") and next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.setprofile(watch)
        write(folder)

    each_write(root / "between calls", die_at, (0, -signal.SIGKILL), itertools.count)

    # The kernel ends the process in the middle of a file, the journal or the database itself.
    def die_within(write, folder, size):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with_room(write, folder, size)

    each_write(root / "within a call", die_within, (0, -signal.SIGXFSZ), sizes)


def sizes():
    return itertools.chain([0, 300, 5000], itertools.count(13_000, 20_000))


def with_room(write, folder, size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    write(folder)


def out_of_room(root):
    each_write(root, with_room, (0, REFUSED), sizes)


def racing(root):
    """Two jobs add their own batches and the same ones, and their labels, under a reader."""
    Project.create(root / "model", REFERENCE)

    def job(numbers):
        for number in numbers:
            project, batch = Project.open(root / "model"), scored(number, 60)
            project.add(blind(batch), name=str(number))
            project.add_labels(answers(batch[:40] if numbers[-1] == 5 else batch[20:]))

    def reader():
        project = Project.open(root / "model")
        while not (root / "stop").exists():
            for batch in project.batches:
                assert len(project.data(batch).target_logits) == 60

    reading, jobs = start(reader), [start(job, each) for each in ([1, 2, 3, 4, 5], [1, 2, 3, 6, 7])]
    statuses = list(map(finish, jobs))
    (root / "stop").touch()
    assert [*statuses, finish(reading)] == [0, 0, 0]
    labelled = {each.name: each.labelled for each in Project.open(root / "model").batches}
    assert labelled == dict.fromkeys("123", 60) | dict.fromkeys("4567", 40)
    assert len(list(root.glob("model/rows/*"))) == 1 + 2 * 7


def labels_beside_a_growing_week(root):
    """One job adds a week's rows piece by piece, while another labels the rows that it had."""
    week = scored(1, 240)
    Project.create(root / "model", REFERENCE).add(blind(week[:120]), by="date")

    def add():
        for at in range(120, 240, 20):
            Project.open(root / "model").add(blind(week[at : at + 20]), by="date")

    def label():
        for at in range(0, 120, 20):
            assert Project.open(root / "model").add_labels(answers(week[at : at + 20])).added == 20

    assert list(map(finish, [start(add), start(label)])) == [0, 0]
    assert [(b.rows, b.labelled) for b in Project.open(root / "model").batches] == [(240, 120)]


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
