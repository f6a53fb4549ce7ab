// Compiles rules to the classic BPF that seccomp runs. See the kernel's userspace-api/seccomp_filter.rst.
import { ARCHITECTURES, ARM_PRIVATE, LAST_KNOWN, NUMBERS } from './numbers';
import { type Condition, ERRNO, type Rule } from './policy';

/** A conditional jump says how many instructions to skip in each case. */
type Instruction = [code: number, operand: number, ifTrue?: number, ifFalse?: number];

const LOAD = 0x20;
const AND = 0x54;
const JUMP = 0x05;
const IF_EQUAL = 0x15;
const IF_GREATER = 0x25;
const RETURN = 0x06;

/** In `struct seccomp_data`. Arguments take eight bytes each, with the low half first. */
const OFFSET = { number: 0, architecture: 4, arguments: 16 };

const ALLOW: Instruction = [RETURN, 0x7fff0000];
const refuse = (error: Rule['error']): Instruction => [RETURN, 0x50000 | ERRNO[error]];

/** Calls that are newer than the policy are refused, and with them x32's, whose numbers are higher still. */
const REFUSE_UNKNOWN: Instruction[] = [
  [LOAD, OFFSET.number],
  [IF_GREATER, ARM_PRIVATE.last, 2, 0],
  [IF_GREATER, ARM_PRIVATE.first - 1, 2, 0],
  [IF_GREATER, LAST_KNOWN, 0, 1],
  refuse('ENOSYS'),
];

export function canFilter(): boolean {
  return ['x64', 'ia32', 'arm64', 'arm'].includes(process.arch);
}

/** One filter serves every architecture, since a 64-bit kernel also takes 32-bit calls. */
export function compileFilter(rules: readonly Rule[]): Buffer {
  const sections = ARCHITECTURES.flatMap((architecture, column): Instruction[] => {
    const body = [...REFUSE_UNKNOWN, ...rules.flatMap((rule) => compileRule(rule, column)), ALLOW];
    return [[IF_EQUAL, architecture, 1, 0], [JUMP, body.length], ...body];
  });
  const program: Instruction[] = [[LOAD, OFFSET.architecture], ...sections, refuse('ENOSYS')];
  return Buffer.concat(program.map(encode));
}

/** It expects the call's number in the register, and leaves it there. */
function compileRule({ calls, when = [], error }: Rule, column: number): Instruction[] {
  const refusal = when.reduceRight<Instruction[]>(
    (rest, condition) => [...compileCondition(condition, rest.length), ...rest],
    [refuse(error)],
  );
  const body: Instruction[] = when.length > 0 ? [...refusal, [LOAD, OFFSET.number]] : refusal;
  return calls
    .flatMap((call) => NUMBERS[call][column] ?? [])
    .flatMap((number): Instruction[] => [[IF_EQUAL, number, 0, body.length], ...body]);
}

/** Goes on if the condition holds, and otherwise skips `rest` more instructions. */
function compileCondition(condition: Condition, rest: number): Instruction[] {
  const { argument, mask = 0xffffffff } = condition;
  const values = 'is' in condition ? condition.is : condition.isNot;
  const comparisons = values.map((value, index): Instruction => {
    const remaining = values.length - 1 - index;
    return 'is' in condition
      ? [IF_EQUAL, value, remaining, remaining === 0 ? rest : 0]
      : [IF_EQUAL, value, remaining + rest, 0];
  });
  return [[LOAD, OFFSET.arguments + 8 * argument], [AND, mask], ...comparisons];
}

function encode([code, operand, ifTrue = 0, ifFalse = 0]: Instruction): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt16LE(code, 0);
  bytes.writeUInt8(ifTrue, 2);
  bytes.writeUInt8(ifFalse, 3);
  bytes.writeUInt32LE(operand, 4);
  return bytes;
}
