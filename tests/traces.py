"""Results made from text, for tests with exact answers. trace_tool.c describes the records."""

import struct
from collections import Counter

from harness import ATTUNE, Result, run

TRACE_TOOL = ATTUNE.parent / "tests" / "trace_tool"
MARKERS = ["[Unknown]", "[Truncated]", "[Kernel]", "[Lost]", "[Unsampled]"]
SYSTEM_MODULES = {"libc", "vmlinux"}
SYMBOLS_LINES = 3
SYNC_MUTEX = 1
BLOCKED, PREEMPTED, OFF_CPU, SPINNING = range(4)
ALLOCATE, FREE, LIVE_AT_END, LIVE_AT_PEAK, READ, WRITE, OTHER_IO, FAULT, PRECISE_ACCESS = range(9)
REGULAR_FILE, DIRECTORY, PIPE, SOCKET = range(1, 5)
HEAP, STATIC, STACK, MAPPING = range(1, 5)
READS, WRITES, IS_ATOMIC, IS_ESTIMATE, LACKS_ADDRESS = (1 << bit for bit in range(5))
IN_BYTES, IN_BYTES_PER_S, IN_NUMBERS = range(1, 4)
TOPIC_GAUGE = 3
GPU_KERNEL, GPU_TRANSFER, GPU_CALL = range(12, 15)
KERNEL, TO_DEVICE, LAUNCH, WAIT, BUILD = 1, 2, 7, 8, 9  # kinds of callee
COUNTER_FLAGS = 1 | 4 | 8 | 256  # it sees the kernel, is of the hardware, lacks time, and counts
HAS_STACKS, TAKES_NO_SAMPLES = 2, 512
MS = 1_000_000


def result_from_text(attune, text):
    path = attune.new_result_path()
    run(TRACE_TOOL, path, input=text)
    return Result(attune, path)


def spell(value):
    if isinstance(value, int):
        return str(value)
    data = value if isinstance(value, bytes) else value.encode()
    plain = set(range(32, 127)) - set(b'"\\')
    return '"' + "".join(chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in data) + '"'


class Trace:
    """Writes the records behind stacks that are given as text, root first:

        main:12 solve:30+dot:4 libc!memcpy [Kernel]

    A frame is [MODULE!]FUNCTION[:LINE], and + adds a function that is inlined into it. The
    module is `app` unless one is given; a function's source file is named after its module.
    `names` gives functions other fields than the usual ones, such as a name with spaces.
    Traces that share a dictionary of `addresses` are of one program.
    """

    def __init__(self, names=None, event_flags=3, addresses=None):
        self.lines, self.ids, self.counts, self.time_ns = [], {}, Counter(), 0
        self.names, self.addresses = names or {}, addresses
        self.add("event", id=1, name="cpu-clock", flags=event_flags, interval_ns=1_000_000)
        self.add("process", id=1, pid=100, name="app")
        self.add("thread", id=1, process=1, tid=100, name="app")

    def add(self, record_kind, **fields):
        words = (f"{name}={spell(value)}" for name, value in fields.items())
        self.lines.append(" ".join([record_kind, *words]))
        return self

    def define(self, record_kind, key, **fields):
        """The id of the record with this key, and whether it is new."""
        is_new = (record_kind, key) not in self.ids
        if is_new:
            self.counts[record_kind] += 1
            self.ids[record_kind, key] = self.counts[record_kind]
            self.add(record_kind, id=self.counts[record_kind], **fields)
        return self.ids[record_kind, key], is_new

    def module(self, name, quality=SYMBOLS_LINES, **symbols):
        module, is_new = self.define("module", name, path=f"/nowhere/{name}")
        if is_new:
            is_system = int(name in SYSTEM_MODULES)
            self.add(
                "module_symbols", module=module, quality=quality, is_system=is_system, **symbols
            )
        return module

    def location(self, frame):
        if frame in MARKERS:
            return self.define("location", frame, offset=MARKERS.index(frame))[0]
        module_name, _, calls = frame.rpartition("!")
        module = self.module(module_name or "app")
        address = 0x10 * (self.counts["location"] + 1)
        if self.addresses is not None:
            address = self.addresses.setdefault(frame, 0x10 * (len(self.addresses) + 1))
        location, is_new = self.define("location", frame, module=module, offset=address)
        if not is_new:
            return location
        file, _ = self.define("source_file", module, path=f"/nowhere/{module_name or 'app'}.c")
        scope = line = 0
        for call in calls.split("+"):
            name, _, next_line = call.partition(":")
            fields = {"name": name, "address": address, **self.names.get(name, {})}
            function, _ = self.define(
                "function", (module, name), module=module, file=file, **fields
            )
            site = {"parent": scope, "call_file": file if scope else 0, "call_line": line}
            scope, _ = self.define("scope", (scope, function, line), function=function, **site)
            line = int(next_line or 0)
        self.add("place", location=location, address=address, scope=scope, file=file, line=line)
        return location

    def stack(self, frames):
        stack = 0
        for location in map(self.location, frames.split()):
            stack, _ = self.define("stack", (stack, location), parent=stack, location=location)
        return stack

    def spend(self, milliseconds, frames, samples=1, **fields):
        """Adds samples that share this much CPU time."""
        weight_ns = round(milliseconds * 1e6 / samples)
        fields = {"stack": self.stack(frames), "thread": 1, "event": 1, "count": 1, **fields}
        for _ in range(samples):
            self.time_ns += weight_ns
            self.add("sample", **{"time_ns": self.time_ns, "weight_ns": weight_ns, **fields})
        return self

    def event(self, name, group=0, core="", sampled=True, **fields):
        """The id of a hardware event, whose samples weigh no time."""
        self.counts["event"] = max(self.counts["event"], 1)
        flags = COUNTER_FLAGS if sampled else COUNTER_FLAGS | TAKES_NO_SAMPLES
        fields = {"name": name, "group": group, "core": core, "flags": flags, **fields}
        return self.define("event", (name, group, core), **fields)[0]

    def hit(self, event, count, frames, samples=100, **fields):
        """Adds samples, at the present time, that share so many occurrences of the event."""
        return self.spend(0, frames, samples, event=event, count=round(count / samples), **fields)

    def count(self, event, count, milliseconds=1000, coverage=1.0, **fields):
        """Adds what the kernel counted, unscaled, in a part of a stretch that ends now."""
        enabled_ns = round(milliseconds * 1e6)
        usual = {"time_ns": self.time_ns, "event": event, "count": round(count)}
        usual |= {"enabled_ns": enabled_ns, "running_ns": round(enabled_ns * coverage)}
        return self.add("count", **{**usual, **fields})

    def sync_object(self, name, kind=SYNC_MUTEX, **fields):
        return self.define("sync_object", name, name=name, kind=kind, process=1, **fields)[0]

    def wait(self, milliseconds, frames, on=None, blocker="", state=BLOCKED, **fields):
        """Adds a wait for the object named `on`, which the stack `blocker` held."""
        duration_ns = round(milliseconds * 1e6)
        if "end_ns" not in fields:
            self.time_ns += fields.get("span_ns", duration_ns)
        usual = {"end_ns": self.time_ns, "duration_ns": duration_ns, "thread": 1, "count": 1}
        usual |= {"stack": self.stack(frames), "blocker_stack": self.stack(blocker)}
        usual["sync_object"] = self.sync_object(on) if on else 0
        return self.add("wait", state=state, **{**usual, **fields})

    def has(self, key, value="1"):
        """Sets a property, unless it has been set."""
        if ("property", key) not in self.ids:
            self.ids["property", key] = 0
            self.add("property", key=key, value=value)
        return self

    def operate(self, kind, frames, **fields):
        """Adds an operation at the present time, which it does not advance."""
        usual = {"time_ns": self.time_ns, "thread": 1, "stack": self.stack(frames), "count": 1}
        return self.add("operation", kind=kind, **{**usual, **fields})

    def allocate(self, size, frames, freed=0, live=0, peak=0, **fields):
        """Of `size` bytes in all, so many are freed, live at the end, and live at the peak."""
        self.has("heap", "0").operate(ALLOCATE, frames, bytes=size, **fields)
        for kind, part in (FREE, freed), (LIVE_AT_END, live), (LIVE_AT_PEAK, peak):
            if part:
                self.operate(kind, frames, bytes=part, **fields)
        return self

    def open_file(self, name, kind=REGULAR_FILE):
        return self.define("open_file", name, name=name, kind=kind)[0]

    def transfer(self, milliseconds, frames, file, kind=READ, size=0, **fields):
        """Adds I/O calls on the file of this name, which take this long in all."""
        duration_ns = round(milliseconds * 1e6)
        if "time_ns" not in fields:
            self.time_ns += duration_ns
        fields |= {"open_file": self.open_file(file), "bytes": size, "duration_ns": duration_ns}
        return self.has("io").operate(kind, frames, **fields)

    def gpu_operation(self, name, kind, begin_ms, end_ms, frames, **fields):
        """Adds a call to a GPU's API, or with a `gpu_queue` the operation of a command."""
        callee, _ = self.define("callee", name, name=name, api="OpenCL", kind=kind)
        end_ns, duration_ns = round(end_ms * 1e6), round((end_ms - begin_ms) * 1e6)
        self.time_ns = max(self.time_ns, end_ns)
        self.has("analysis", "gpu-offload").has("gpu", "OpenCL")
        activity = GPU_KERNEL if kind == KERNEL else GPU_TRANSFER if kind < LAUNCH else GPU_CALL
        times = {"time_ns": end_ns, "duration_ns": duration_ns}
        return self.operate(activity, frames, callee=callee, **times, **fields)

    def gpu_command(self, name, begin_ms, end_ms, frames, queue=1, gpu="Card", **fields):
        """Adds a kernel, or with `bytes` a transfer, that the stack `frames` launched."""
        about = {"device": gpu, "name": f"Queue {queue}", "process": 1}
        queue, _ = self.define("gpu_queue", (gpu, queue), **about)
        kind, topic_kind = (TO_DEVICE, 8) if "bytes" in fields else (KERNEL, 7)
        topic, _ = self.define("topic", name, kind=topic_kind, domain="OpenCL", name=name)
        times = {"end_ns": round(end_ms * 1e6), "duration_ns": round((end_ms - begin_ms) * 1e6)}
        self.add("interval", topic=topic, process=1, gpu_queue=queue, **times)
        return self.gpu_operation(name, kind, begin_ms, end_ms, frames, gpu_queue=queue, **fields)

    def memory_object(self, kind=HEAP, frames="", **fields):
        """The id of what the stack `frames` allocated, or of another kind with other fields."""
        fields = {"kind": kind, "process": 1, "stack": self.stack(frames), **fields}
        return self.define("memory_object", tuple(sorted(fields.items())), **fields)[0]

    def access(self, memory_object, **fields):
        """Gives the memory that it touched to the last sample or operation."""
        usual = {"time_ns": self.time_ns, "thread": 1, "width": 8, "flags": READS}
        return self.has("accesses").add("access", object=memory_object, **{**usual, **fields})

    def touch(self, milliseconds, frames, memory_object, samples=1, thread=1, **fields):
        """As `spend`, with an access that has these fields for each sample."""
        for _ in range(samples):
            self.spend(milliseconds / samples, frames, thread=thread)
            self.access(memory_object, thread=thread, **fields)
        return self

    def gauge(self, domain, name, value, unit=IN_BYTES, **fields):
        """Adds a reading, at the present time, of a level that Attune measures itself."""
        about = {"kind": TOPIC_GAUGE, "domain": domain, "name": name, "unit": unit}
        topic, _ = self.define("topic", (domain, name), **about)
        (bits,) = struct.unpack("<Q", struct.pack("<d", value))
        return self.add(
            "reading", topic=topic, value_bits=bits, **{"time_ns": self.time_ns, **fields}
        )

    def write(self, attune, end=True, **end_fields):
        if end:
            self.add("end", **{"time_ns": self.time_ns, **end_fields})
        return result_from_text(attune, "\n".join(self.lines))


def write_pipeline(trace, chase_cpi=4):
    """A run on a Zen 4, with 6 slots a cycle: `chase` waits for memory, `crunch` mostly retires,
    and `tiny` has too few samples to tell."""
    trace.has("analysis", "uarch-exploration").has("core-models", "zen4")
    for frames, cycles, samples, cpi, (retiring, front, wasted, back), loads in [
        ("main:3 chase:10", 3e9, 400, chase_cpi, (0.05, 0.05, 0, 0.9), 0.9),
        ("main:4 crunch:20", 1e9, 400, 0.25, (0.7, 0.1, 0.05, 0.15), 0.1),
        ("main:5 tiny:30", 6e6, 3, 1, (0.25, 0.25, 0.25, 0.25), 0.5),
    ]:
        trace.spend(cycles / 3e6, frames, samples)
        for name, per_cycle in {
            "cycles": 1,
            "instructions": 1 / cpi,
            "ex_ret_ops": 6 * retiring,
            "de_src_op_disp.all": 6 * (retiring + wasted),
            "de_no_dispatch_per_slot.no_ops_from_frontend": 6 * front,
            "de_no_dispatch_per_slot.backend_stalls": 6 * back,
            "ex_no_retire.not_complete": back,
            "ex_no_retire.load_not_complete": back * loads,
        }.items():
            event = trace.event(name, 1, flags=COUNTER_FLAGS | HAS_STACKS)
            trace.hit(event, cycles * per_cycle, frames, samples)
    return trace


def write_roofline(trace):
    """One thread on a Skylake with roofs of 32 and 8 GFLOPS, and 40 and 10 GB a second. `stream`
    waits for DRAM at 0.1 FLOPs a byte, and `crunch` is scalar at 10."""
    trace.has("analysis", "hpc-performance").has("hpc").has("core-models", "skylake")
    roofs = {"vector-flops": 32, "scalar-flops": 8, "cache-bytes": 40, "dram-bytes": 10}
    for name, billions in roofs.items():
        trace.has(f"roof-{name}", f"{billions}000000000")
    trace.has("roof-cpus", "1").gauge("Memory", "DRAM Bandwidth", 5e9, IN_BYTES_PER_S)
    kinds = [
        f"{width}_{size}"
        for width in ("SCALAR", "128B_PACKED", "256B_PACKED")
        for size in ("SINGLE", "DOUBLE")
    ]
    events = {kind: trace.event(f"FP_ARITH_INST_RETIRED.{kind}") for kind in kinds}
    lines_in, lines_out = trace.event("L2_LINES_IN.ALL"), trace.event("L2_TRANS.L2_WB")
    for frames, kind, instructions, size in [
        ("main:3 stream:10", "256B_PACKED_DOUBLE", 0.2e9, 8e9),
        ("main:4 crunch:20", "SCALAR_DOUBLE", 4e9, 0.4e9),
    ]:
        trace.spend(1000, frames, 100).hit(events[kind], instructions, frames)
        trace.hit(lines_in, 0.75 * size / 64, frames).hit(lines_out, 0.25 * size / 64, frames)
    return trace
