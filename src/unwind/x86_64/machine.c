#include "unwind/x86_64/machine.h"

#include "unwind/cpu.h"

static const struct value unknown = {VALUE_UNKNOWN};

void machine_init(struct machine *machine) {
    machine->store_count = 0;
    for (unsigned number = 0; number < MACHINE_REGISTER_COUNT; number++)
        machine->registers[number] = value_sum(number, 0);
}

static struct value add(struct value value, int32_t offset) {
    if (offset == 0)
        return value;
    if (value.kind != VALUE_SUM || __builtin_add_overflow(value.offset, offset, &value.offset))
        return unknown;
    return value;
}

static bool survives_calls(unsigned number) {
    return number == X86_RSP || (CPU_CALLEE_SAVED & register_bit(number));
}

static void store(struct machine *machine, struct value address, struct value value) {
    for (unsigned i = 0; i < machine->store_count; i++) {
        if (value_equal(machine->stores[i].address, address)) {
            machine->stores[i].value = value;
            return;
        }
    }
    if (address.kind == VALUE_SUM && value.kind == VALUE_SUM && survives_calls(value.base) &&
        machine->store_count < MACHINE_STORE_COUNT)
        machine->stores[machine->store_count++] = (struct store){address, value};
}

static struct value load(const struct machine *machine, struct value address) {
    if (address.kind != VALUE_SUM)
        return unknown;
    for (unsigned i = 0; i < machine->store_count; i++)
        if (value_equal(machine->stores[i].address, address))
            return machine->stores[i].value;
    return (struct value){VALUE_LOADED, address.base, address.offset};
}

static void pop(struct machine *machine, unsigned target) {
    struct value value = load(machine, machine->registers[X86_RSP]);
    machine->registers[X86_RSP] = add(machine->registers[X86_RSP], 8);
    if (target != NO_REGISTER)
        machine->registers[target] = value;
}

void machine_execute(struct machine *machine, struct instruction instruction) {
    struct value *registers = machine->registers;
    unsigned target = instruction.target;
    struct value source =
        instruction.source == NO_REGISTER ? unknown : registers[instruction.source];
    switch (instruction.operation) {
    case OPERATION_CLOBBER:
        registers[target] = unknown;
        break;
    case OPERATION_MOVE:
        registers[target] = add(source, instruction.offset);
        break;
    case OPERATION_EXCHANGE:
        registers[instruction.source] = registers[target];
        registers[target] = source;
        break;
    case OPERATION_LOAD:
        registers[target] = load(machine, add(source, instruction.offset));
        break;
    case OPERATION_STORE:
        store(machine, add(registers[target], instruction.offset), source);
        break;
    case OPERATION_PUSH:
        registers[X86_RSP] = add(registers[X86_RSP], -8);
        store(machine, registers[X86_RSP], source);
        break;
    case OPERATION_POP:
        pop(machine, target);
        break;
    case OPERATION_LEAVE:
        registers[X86_RSP] = registers[X86_RBP];
        pop(machine, X86_RBP);
        break;
    case OPERATION_CALL:
    case OPERATION_CALL_INDIRECT:
        for (unsigned number = 0; number < MACHINE_REGISTER_COUNT; number++)
            if (!survives_calls(number))
                registers[number] = unknown;
        break;
    default:
        break;
    }
}
