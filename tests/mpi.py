"""Builds and launches real MPI programs."""

import os
from collections import Counter, defaultdict

from format_reader import read_records
from harness import need
from jobs import MPI_CALL, SEND

MPIS = ["openmpi", "mpich"]
LAUNCHERS = {
    "openmpi": "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 "
    "--mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 -np",
    "mpich": "mpiexec.mpich -launcher fork -np",
}


class Job:
    """A result's records. Those of MPI have their rank, function and call site spelled out."""

    def __init__(self, result):
        self.result, self.records = result, defaultdict(list)
        for file in "trace", "symbols":
            for name, record in read_records(result.path / file):
                self.records[name].append(record)
        ranks = {record["process"]: record["rank"] for record in self.records["rank"]}
        processes, callees = self.column("thread", "process"), self.column("callee", "name")
        locations, scopes = self.column("stack", "location"), self.column("scope", "function")
        names = self.column("function", "name")
        sites = {p["location"]: names.get(scopes.get(p["scope"])) for p in self.records["place"]}
        self.calls = [call for call in self.records["operation"] if call["kind"] == MPI_CALL]
        self.parts, self.traffic = self.records["mpi_part"], self.records["mpi_traffic"]
        for record in self.calls + self.parts + self.records["sample"]:
            record["rank"] = ranks.get(processes.get(record["thread"]))
            record["name"] = callees.get(record.get("callee"))
            record["site"] = sites.get(locations.get(record["stack"]))

    def column(self, kind, field):
        return {record["id"]: record[field] for record in self.records[kind]}

    def sums(self, field, by=("rank", "name"), records=None):
        sums = Counter()
        for record in self.calls if records is None else records:
            sums[tuple(record[key] for key in by)] += record[field]
        return +sums

    def instances(self):
        instances = defaultdict(list)
        for part in self.parts:
            if part["pattern"] < SEND:
                instances[part["communicator"], part["sequence"]].append(part)
        return list(instances.values())


def launch(attune, mpi, count, *command, variables=(), **options):
    """With a count of 0, without a launcher."""
    launcher = [*LAUNCHERS[mpi].split(), count] if count else []
    need(*launcher[:1])
    variables = dict(variables, HOME=str(attune.directory), UCX_TLS="self,sm", OMPI_MCA_pml="ob1")
    variables |= {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_ess_singleton_isolated": "1"}
    return Job(attune.collect(*launcher, *command, env=os.environ | variables, **options))


def build(attune, mpi, source, *flags):
    compiler = "mpifort" if source.endswith("F90") else "mpicc"
    return attune.build(source, compiler=f"{compiler}.{mpi}", flags=flags)
