"""S3, against a server that these tests start on loopback. Every address names that server."""

import json
import os
import threading
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyarrow.fs
import pytest

from transcal_core import InputError, load
from transcal_core.base.progress import listening
from transcal_core.cli import main
from transcal_core.io import outputs
from transcal_core.io.applying import apply_to_file
from transcal_core.io.options import ReadOptions
from transcal_core.io.readers.storage import locate

pytestmark = pytest.mark.slow
REGION = "us-east-1"


@pytest.fixture(scope="module")
def server():
    moto = pytest.importorskip("moto.server")
    from werkzeug.serving import WSGIRequestHandler, make_server

    requests = []

    class Recording(WSGIRequestHandler):
        def log_request(self, *_):
            requests.append(f"{self.command} {self.path}")

    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        app = moto.DomainDispatcherApplication(moto.create_backend_app)
        http = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Recording)
        endpoint = f"127.0.0.1:{http.server_port}"
        for name, value in {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": f"http://{endpoint}",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(name, value)
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield SimpleNamespace(endpoint=endpoint, requests=requests)
        http.shutdown()
        http.server_close()


@pytest.fixture(scope="module")
def cluster(server, local_cluster):
    with local_cluster(1) as running:
        yield ["--scheduler", running.scheduler_address]


class Bucket:
    def __init__(self, name, endpoint):
        self.name, self.options = name, f"?region={REGION}&scheme=http&endpoint_override={endpoint}"
        self.store = pyarrow.fs.S3FileSystem(
            endpoint_override=endpoint, scheme="http", region=REGION, allow_bucket_creation=True
        )
        self.store.create_dir(name)

    def __call__(self, key):
        return f"s3://{self.name}/{key}{self.options}"

    def put(self, *paths):
        for path in map(Path, paths):
            for file in filter(Path.is_file, [path, *path.rglob("*")]):
                with self.store.open_output_stream(f"{self.name}/{file.as_posix()}") as sink:
                    sink.write(file.read_bytes())

    def read(self, key):
        with self.store.open_input_file(f"{self.name}/{key}") as source:
            return source.read()

    def keys(self, prefix=""):
        found = self.store.get_file_info(pyarrow.fs.FileSelector(self.name, recursive=True))
        keys = (info.path.removeprefix(f"{self.name}/") for info in found if info.is_file)
        return sorted(key for key in keys if key.startswith(prefix))


@pytest.fixture
def s3(server, command, log):
    """A new bucket with a partitioned log and a validation file, which are on disk too."""
    log.assign(site=["a b"] * 1500 + ["é"] * 1500).to_parquet("logs", partition_cols=["site"])
    log[:300].to_csv("val.csv", index=False)
    bucket = Bucket(f"bucket-{len(server.requests)}", server.endpoint)
    bucket.put("logs", "val.csv")
    return bucket


@pytest.fixture(params=["one process", "dask"])
def where(request):
    return request.getfixturevalue("cluster") if request.param == "dask" else []


def test_apply_and_measure_give_what_they_give_on_disk(command, s3, where):
    for name in ("o.csv", "o.parquet", "out"):
        command("apply", "logs", "-o", name)
        out, _ = command("apply", s3("logs/"), "-o", s3(name), *where)
        assert out == f"Wrote 3,000 rows to s3://{s3.name}/{name}\n"
    written = ["o.csv", "o.parquet", "out/part-0.parquet", "out/part-1.parquet"]
    assert [s3.read(key) for key in written] == [Path(key).read_bytes() for key in written]
    assert s3.keys(("o", ".")) == sorted([*written, "out/_SUCCESS"])
    there = command("measure", s3("logs"), "--json", *where)
    assert there.out == command("measure", "logs", "--json").out


def test_fit_gives_what_it_gives_on_disk(s3, where, capsys):
    def fit(*arguments):
        assert main(["fit", *arguments, "--method", "temperature", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    sample = ["--target-rows", "500", "--target"]
    assert fit(s3("val.csv"), *sample, s3("logs"), *where) == fit("val.csv", *sample, "logs")


def test_other_formats_and_the_calibrator_are_read_from_a_store(s3, inputs, capsys):
    assert load(s3("val.csv"), s3("logs")).digest == load("val.csv", "logs").digest
    Path("né 1.npz").write_bytes((inputs / "clean.npz").read_bytes())
    s3.put("né 1.npz", "c.json")
    assert load(s3("né 1.npz")).digest == load("né 1.npz").digest
    assert main(["apply", s3("c.json"), s3("val.csv"), "-o", "o.csv"]) == 0
    assert len(pd.read_csv("o.csv")) == 300


def test_the_endpoint_may_come_from_the_environment(command, s3, server):
    address = f"s3://{s3.name}/logs?region={REGION}"
    # Seen before any request is made, so that none can go elsewhere.
    _, (options,) = pyarrow.fs.FileSystem.from_uri(address)[0].__reduce__()
    assert server.endpoint in options["endpoint_override"]
    assert "3,000" in command("measure", address).out


def test_a_failure_leaves_the_old_file_or_a_marked_folder(command, s3, log, where):
    Path("bad").mkdir()
    log.to_parquet("bad/part-0.parquet")
    log.assign(logit_cat=float("nan")).to_parquet("bad/part-1.parquet")
    Path("o.csv").write_text("old")
    s3.put("bad", "o.csv")
    for name in ("o.csv", "out"):
        with pytest.raises(InputError, match=r"s3://.*/bad/part-1.parquet .*row 0"):
            command("apply", s3("bad"), "-o", s3(name), *where)
    assert s3.keys(("o", ".")) == ["o.csv", "out/_INCOMPLETE"] and s3.read("o.csv") == b"old"
    with pytest.raises(InputError, match="_INCOMPLETE"):
        command("measure", s3("out"))
    command("apply", s3("logs"), "-o", s3("out"), *where)
    assert "out/_INCOMPLETE" not in s3.keys("out")


@pytest.mark.parametrize(("name", "left"), [("o.parquet", []), ("out", ["out/_INCOMPLETE"])])
def test_a_job_that_is_stopped_midway(s3, calibrator, name, left):
    midway = []

    def stop(activity, fraction):
        if fraction and not midway:
            midway.append(s3.keys("o"))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(stop):
        apply_to_file(calibrator, locate(s3("logs")), locate(s3(name)), ReadOptions())
    # What a job that is killed outright would leave.
    assert midway == [[*left, "out/part-0.parquet"] if left else []]
    assert s3.keys(("o", ".")) == left


def test_a_file_too_large_to_move_is_copied(command, s3, monkeypatch):
    monkeypatch.setattr(outputs, "LARGEST_MOVE", 10)
    command("apply", "logs", "-o", s3("o.csv"))
    command("apply", "logs", "-o", "o.csv")
    assert s3.keys(("o", ".")) == ["o.csv"] and s3.read("o.csv") == Path("o.csv").read_bytes()


def test_wrong_addresses_are_refused_and_harm_nothing(command, s3):
    before, absent = s3.keys(), s3("o.csv").replace(s3.name, "no-such-bucket")
    for scores, output, words in [
        (s3("val.csv"), s3("val.csv"), "is an input"),
        (s3("logs"), s3("logs/o.parquet"), "is an input"),
        ("logs", s3("logs"), "already exists"),
        (s3("gone.parquet"), s3("o.csv"), "gone.parquet does not exist"),
        ("logs", absent, "Cannot reach s3://no-such-bucket/o.csv"),
        ("nowhere://bucket/logs", "o.csv", "an address that pyarrow knows"),
    ]:
        with pytest.raises(InputError, match=words):
            command("apply", scores, "-o", output)
    assert s3.keys() == before


def test_a_password_in_an_address_is_never_printed(s3, capsys):
    def secret(key):
        return s3(key).replace("s3://", "s3://dummy:hunter2@")

    assert main(["apply", "c.json", secret("logs"), "-o", secret("o.csv")]) == 0
    assert main(["fit", secret("val.csv"), "--target", secret("logs"), "--method", "none"]) == 0
    assert main(["measure", secret("gone.json"), secret("logs")]) == 2
    assert main(["measure", "c.json", secret("o.csv") + "&typo=1"]) == 2
    assert main(["fit", secret("val.csv")]) == 2
    assert "hunter2" not in "".join(capsys.readouterr())


def test_the_dashboard_opens_no_address_that_a_visitor_gives(s3, server):
    from streamlit.testing.v1 import AppTest

    address, seen = s3("val.csv"), len(server.requests)
    app = AppTest.from_file(Path(__file__).parents[3] / "app.py", default_timeout=120)
    app.query_params.update(data=address, demo=address, project=address)
    app.switch_page("pages/1_Data.py").run()
    files = [
        (f"{address}&name=.csv", address.encode(), "text/csv"),
        ("a.csv", address.encode(), "text/csv"),
    ]
    app.file_uploader[0].set_value(files).run()
    for box in app.text_input:
        box.set_value(address)
    assert not app.run().exception
    assert len(server.requests) == seen


def test_a_key_is_taken_as_the_store_lists_it_or_as_a_url_spells_it(command, log, s3):
    for name in ("hour=10%3A00.parquet", "two words.parquet"):
        log.to_parquet(name)
        s3.put(name)
    for key in ("hour=10%3A00.parquet", "two words.parquet", "two%20words.parquet"):
        assert json.loads(command("measure", s3(key), "--json").out)["before"]["rows"] == 3000
