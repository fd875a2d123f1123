"""One wrapper over N tasks that each create an empty file: python luigi_touch.py N."""

import logging
import sys

import luigi


class Touch(luigi.Task):
    index = luigi.IntParameter()

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(f"files/{self.index}")

    def run(self) -> None:
        self.output().open("w").close()


class Wide(luigi.WrapperTask):
    count = luigi.IntParameter()

    def requires(self) -> list[Touch]:
        return [Touch(index=index) for index in range(self.count)]


# Luigi at its fastest: no logging, and one worker, since more would fork for each task.
logging.disable(logging.CRITICAL)
sys.exit(not luigi.build([Wide(count=int(sys.argv[1]))], local_scheduler=True, workers=1))
