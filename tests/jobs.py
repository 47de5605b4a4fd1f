"""MPI jobs written as text: ranks that work and meet on one true clock, with a part for each."""

from harness import run
from traces import MS, TRACE_TOOL, Trace

EPOCH = 1_700_000_000 * 10**9
MPI_CALL, IS_OPEN = 10, 2
ALL, FROM_ROOT, TO_ROOT, LOOSE, SEND, RECEIVE = range(6)
IS_LONG, IS_ROOT, PART_IS_OPEN = 1, 2, 4
CALLEE_KINDS = {"MPI_Send": 11, "MPI_Recv": 11, "MPI_Waitall": 12, "MPI_Init": 17}


class Job:
    """`skews_ms` has, for ranks on other hosts, by how much the time of day is off there."""

    def __init__(self, size, skews_ms=None, analysis="hotspots"):
        self.size, self.sequence, self.ranks, addresses = size, 0, [], {}
        self.polling_share = 1  # of its time in a call, that a rank is on a CPU
        for rank in range(size):
            skew_ms = (skews_ms or {}).get(rank)
            peers = [other for other, ms in (skews_ms or {}).items() if ms == skew_ms]
            host = f"node{peers[0]}" if peers else "node"
            trace = Trace(addresses=addresses)
            properties = {"analysis": analysis, "job": 7, "job-size": size, "part": rank}
            properties |= {"host": host, "clock": host, "mpi": "MPICH"}
            for key, value in {**properties, "logical-cpus": 4, "physical-cores": 4}.items():
                trace.has(key, str(value))
            trace.add("clocks", monotonic_ns=10**12, utc_ns=EPOCH + (skew_ms or 0) * MS)
            self.ranks.append(trace.add("rank", process=1, rank=rank, size=size))

    def work(self, frames, *milliseconds):
        """Each rank runs for its own time, or all for the same."""
        for rank, trace in enumerate(self.ranks):
            if own := milliseconds[rank % len(milliseconds)]:
                trace.spend(own, frames, samples=2, cpu=rank)
        return self

    def call(self, rank, name, frames, end_ns, size=0, flags=0, **part):
        """The rank polls in a call until that moment. With other fields, it is a part too."""
        trace = self.ranks[rank]
        duration_ns = end_ns - trace.time_ns
        callee, _ = trace.define(
            "callee", name, name=name, api="MPI", kind=CALLEE_KINDS.get(name, 13)
        )
        if duration_ns:
            polling = f"{frames} libmpi.so!P{name} libopen-pal.so!progress"
            trace.spend(duration_ns / MS * self.polling_share, polling, cpu=rank)
            trace.time_ns = end_ns
        call = {"callee": callee, "duration_ns": duration_ns}
        trace.operate(MPI_CALL, frames, bytes=size, flags=flags, **call)
        if part:
            own = {"end_ns": end_ns, "thread": 1, "stack": trace.stack(frames), "communicator": 1}
            part["flags"] = part.pop("part_flags", IS_LONG)
            trace.add("mpi_part", **{**own, **call, **part})
        return self

    def meet(self, frames="main:9", cost_ms=1, name="MPI_Allreduce", size=8, **part):
        """A collective that all leave `cost_ms` after the last has come."""
        self.sequence += 1
        end_ns = max(trace.time_ns for trace in self.ranks) + round(cost_ms * MS)
        part = {"pattern": ALL, "sequence": self.sequence, **part}
        for rank in range(self.size):
            self.collective(rank, name, frames, end_ns, size, **part)
        return self

    def collective(self, rank, name, frames, end_ns, size=0, **part):
        self.call(rank, name, frames, end_ns, size, **part)
        self.ranks[rank].lines[-1] += f" size={self.size}"

    def send(self, source, target, size=1024, cost_ms=1, tag=5):
        sender, receiver = self.ranks[source], self.ranks[target]
        end_ns = max(sender.time_ns, receiver.time_ns) + cost_ms * MS
        sent = {"pattern": SEND, "peer": target, "sequence": tag}
        self.call(source, "MPI_Send", "main:20", sender.time_ns + MS, size, **sent)
        self.call(
            target, "MPI_Recv", "main:21", end_ns, size, pattern=RECEIVE, peer=source, sequence=tag
        )
        return self.flow(source, target, size)

    def flow(self, source, target, size, count=1):
        trace = self.ranks[source]
        ends = {"from_rank": source, "to_rank": target}
        trace.add("mpi_traffic", time_ns=trace.time_ns, thread=1, count=count, bytes=size, **ends)
        return self

    def write(self, path, picked=None, cut=()):
        run(TRACE_TOOL, path, input='property key="job" value="7"')
        for rank in picked or range(self.size):
            trace = self.ranks[rank]
            lines = trace.lines + [f"end time_ns={trace.time_ns}"] * (rank not in cut)
            run(TRACE_TOOL, f"{path}/rank.{rank}", input="\n".join(lines))
        return path
