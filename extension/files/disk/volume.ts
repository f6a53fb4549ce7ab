// What the disk under a folder keeps of what it is given. A memory stick or a share keeps less than the system's own.
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { temporaryName } from '../names';

export interface VolumeTraits {
  /** Otherwise every file shows the same permissions, which say nothing. */
  keepsModes: boolean;
  /** Names that it would store under another spelling, or not at all. */
  respells: readonly RegExp[];
}

export const KEEPS_ALL: VolumeTraits = { keepsModes: true, respells: [] };
const KEEPS_NO_MODES: VolumeTraits = { keepsModes: false, respells: [] };

/** A sample of each kind of name that some disk changes without an error. */
const SPELLINGS = { A: /\p{Lu}/u, 'b.': /\.$/, 'c ': / $/ };

/** Linux's numbers for FUSE, exFAT, FAT, two NTFS drivers, two of SMB, 9p (as in WSL) and VirtualBox's shares. */
const FOREIGN_TYPES = [
  0x65735546, 0x2011bab0, 0x4d44, 0x5346544e, 0x7366746e, 0xff534d42, 0xfe534d42, 0x01021997, 0x786f4256,
];

export class Volume {
  private known: { device: number; traits: VolumeTraits } | undefined;

  constructor(
    private readonly root: string,
    private readonly platform = process.platform,
  ) {}

  /** Found out once for each disk that is mounted there. */
  traits(): VolumeTraits {
    if (this.platform === 'win32') return KEEPS_NO_MODES;
    try {
      const device = fs.statSync(this.root).dev;
      if (this.known?.device !== device)
        this.known = { device, traits: this.mayBeForeign(device) ? probe(this.root) : KEEPS_ALL };
      return this.known.traits;
    } catch {
      // It cannot be written now. A mode that is unknown changes nothing, and one that is wrong would travel.
      return KEEPS_NO_MODES;
    }
  }

  /** macOS numbers its file systems in the order in which they were loaded. */
  private mayBeForeign(device: number): boolean {
    return this.platform === 'linux'
      ? FOREIGN_TYPES.includes(fs.statfsSync(this.root).type)
      : device !== fs.statSync(homedir(), { throwIfNoEntry: false })?.dev;
  }
}

function probe(root: string): VolumeTraits {
  const folder = join(root, temporaryName());
  fs.mkdirSync(folder);
  try {
    const file = join(folder, 'mode');
    fs.writeFileSync(file, '');
    const keeps = (mode: number) =>
      succeeds(() => fs.chmodSync(file, mode)) && (fs.statSync(file).mode & 0o700) === mode;
    for (const name of Object.keys(SPELLINGS)) succeeds(() => fs.writeFileSync(join(folder, name), ''));
    const listed = fs.readdirSync(folder);
    return {
      keepsModes: keeps(0o700) && keeps(0o600),
      respells: Object.entries(SPELLINGS).flatMap(([name, kind]) => (listed.includes(name) ? [] : [kind])),
    };
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

function succeeds(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}
