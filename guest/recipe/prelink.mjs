// Debian's Node is one shared library that looks up its own functions by name, 50,000 times at each start.
import { readFile, writeFile } from 'node:fs/promises';

// From the ELF specification, for 32-bit x86.
const SECTION = { bytes: 40, relocations: 9, dynamicSymbols: 11, noContent: 8 };
const RELOCATION = { bytes: 8, absolute: 1, globalData: 6, jumpSlot: 7, relative: 8 };
const SYMBOL = { bytes: 16, object: 1, function: 2, unique: 10 };

/**
 * Binds a library's references to its own symbols, as linking with -Bsymbolic would have. The loader would find
 * the same ones, since the library comes first after `program`, whose symbols are left to it.
 */
export async function bindOwnSymbols(library, program) {
  const symbolsOfProgram = readSymbols(await readFile(program));
  const overridden = new Set(symbolsOfProgram.filter(({ value }) => value !== 0).map(({ name }) => name));
  const elf = await readFile(library);
  const sections = readSections(elf).filter(
    ({ type, address }) => type !== SECTION.noContent && address !== 0,
  );
  const symbols = readSymbols(elf);

  for (const table of sections.filter(({ type }) => type === SECTION.relocations)) {
    for (let at = table.offset; at < table.offset + table.size; at += RELOCATION.bytes) {
      const [address, info] = [elf.readUInt32LE(at), elf.readUInt32LE(at + 4)];
      const [type, symbol] = [info & 0xff, symbols[info >>> 8]];
      if (![RELOCATION.absolute, RELOCATION.globalData, RELOCATION.jumpSlot].includes(type)) continue;
      if (!symbol.isPlainDefinition || overridden.has(symbol.name)) continue;

      const home = sections.findLast((section) => section.address <= address);
      const place = home.offset + address - home.address;
      const addend = type === RELOCATION.absolute ? elf.readInt32LE(place) : 0;
      elf.writeUInt32LE(symbol.value + addend, place);
      elf.writeUInt32LE(RELOCATION.relative, at + 4);
    }
  }
  await writeFile(library, elf);
}

function readSections(elf) {
  const [start, count] = [elf.readUInt32LE(0x20), elf.readUInt16LE(0x30)];
  return Array.from({ length: count }, (_, index) => {
    const word = (offset) => elf.readUInt32LE(start + index * SECTION.bytes + offset);
    return { type: word(4), address: word(12), offset: word(16), size: word(20), link: word(24) };
  });
}

function readSymbols(elf) {
  const sections = readSections(elf);
  const table = sections.find(({ type }) => type === SECTION.dynamicSymbols);
  const names = sections[table.link].offset;
  return Array.from({ length: table.size / SYMBOL.bytes }, (_, index) => {
    const at = table.offset + index * SYMBOL.bytes;
    const name = names + elf.readUInt32LE(at);
    const [type, binding, section] = [elf[at + 12] & 0xf, elf[at + 12] >> 4, elf.readUInt16LE(at + 14)];
    return {
      name: elf.toString('latin1', name, elf.indexOf(0, name)),
      value: elf.readUInt32LE(at + 4),
      isPlainDefinition:
        section > 0 &&
        section < sections.length &&
        binding !== SYMBOL.unique &&
        [SYMBOL.object, SYMBOL.function].includes(type),
    };
  });
}
