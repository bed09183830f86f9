import os
import subprocess
from pathlib import Path

from tests.cluster.conftest import eventually


def test_a_spark_job_finishes_through_the_loss_of_a_node(group, tmp_path):
    nodes = group.start_three()
    home = os.environ["DIMKEY_SPARK_HOME"]
    environment = os.environ | {
        "SPARK_HOME": home,
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": os.environ["DIMKEY_SPARK_PYTHON"],
    }
    submit = [f"{home}/bin/spark-submit", "--master", "local-cluster[2,1,1024]"]
    submit += ["--conf", "spark.ui.enabled=false", "--conf", "spark.task.maxFailures=1"]
    submit += [Path(__file__).with_name("spark_job.py"), group.address, tmp_path]
    log = tmp_path / "spark.log"
    with log.open("w") as output:
        job = subprocess.Popen(submit, env=environment, stdout=output, stderr=output, cwd=tmp_path)
    try:
        eventually(lambda: (tmp_path / "halfway").exists() or job.poll() is not None, 300)
        assert job.poll() is None, log.read_text()[-4000:]
        hardest_working = max(nodes, key=lambda node: node.command.counter("customer")["lookups"])
        hardest_working.kill()
        (tmp_path / "killed").touch()
        assert job.wait(300) == 0, log.read_text()[-4000:]
    finally:
        job.terminate()

    facts = [line for part in tmp_path.glob("keyed/*.csv") for line in part.read_text().split()]
    hardest_working.start()
    members = hardest_working.command("export", "customer").rows()[1:]
    assert len(facts) == 400_000
    assert set(facts) == {f"{row['code']},{row['customer_sk']}" for row in members}
    assert [int(row["customer_sk"]) for row in members] == list(range(1, 250_001))
