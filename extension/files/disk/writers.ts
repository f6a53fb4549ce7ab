// Finds the program that is writing a file, in each system's own way.
import { execFile } from 'node:child_process';
import { closeSync, constants, openSync, readSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { hasCode } from '../../sandbox/errors';
import { ProcessFiles, programOf } from './proc';
import { OPEN_PLAINLY } from './read';
import type { Walk } from './walk';

/** An answer about all processes is used for this many times as long as it took to get. */
const REUSE_FACTOR = 20;
/** With more processes than this, as on a desktop, reading all their mappings takes too long for every file. */
const FEW_PROCESSES = 100;
const LSOF_TIMEOUT_MS = 10_000;
/** libuv's flag for sharing a file with nobody. Node does not export it. */
const UV_FS_O_EXLOCK = 0x1000_0000;

/** Serves one call of `apply`. */
export class Writers {
  readonly processFiles: () => Promise<ProcessFiles>;
  private readonly lsof = reused(askLsof);

  constructor(
    walk: Walk,
    private readonly platform = process.platform,
  ) {
    this.processFiles = reused(() => ProcessFiles.read(walk));
  }

  /** The program's name, which is empty if it is not known. Undefined if none was found. */
  async find(location: string, file: Stats): Promise<string | undefined> {
    if (this.platform === 'win32') return isShared(location) ? '' : undefined;
    const name = basename(location);
    if (this.platform !== 'linux') return (await this.lsof()).get(`${file.ino}/${name}`);
    const processes = await this.processFiles();
    let uses = processes.opening(name, file).filter(({ writes }) => writes);
    if (uses.length === 0 && (processes.pids.length <= FEW_PROCESSES || looksBinary(location, file)))
      uses = (await processes.mapping(name, file)).filter(({ writes }) => writes);
    if (uses.length === 0 && processes.isPartial && looksBinary(location, file))
      uses = await processes.locking(file);
    return uses[0] && programOf(uses[0].pid);
  }
}

function reused<T>(ask: () => Promise<T>): () => Promise<T> {
  let last: { answer: T; until: number } | undefined;
  return async () => {
    const startedAt = performance.now();
    if (last && startedAt < last.until) return last.answer;
    const answer = await ask();
    const now = performance.now();
    last = { answer, until: now + (now - startedAt) * REUSE_FACTOR };
    return answer;
  };
}

/** Closing a file drops this process's POSIX locks on it, and it holds none. */
function looksBinary(location: string, { size }: Stats): boolean {
  if (size % 512 === 0) return true;
  const start = Buffer.alloc(Math.min(size, 4096));
  let descriptor: number | undefined;
  try {
    descriptor = openSync(location, constants.O_RDONLY | OPEN_PLAINLY);
    readSync(descriptor, start);
  } catch {
    return true;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  return start.includes(0);
}

/** Windows tells only that somebody has the file open, be it a reader. It would refuse the rename for one too. */
function isShared(location: string): boolean {
  try {
    closeSync(openSync(location, constants.O_RDONLY | UV_FS_O_EXLOCK));
    return false;
  } catch (error) {
    return hasCode(error, 'EBUSY');
  }
}

/** Programs by the inode and name of what they write. Its exit code only says that something was out of reach. */
function askLsof(): Promise<Map<string, string>> {
  const program = process.platform === 'darwin' ? '/usr/sbin/lsof' : 'lsof';
  const options = {
    maxBuffer: Infinity,
    timeout: LSOF_TIMEOUT_MS,
    env: { ...process.env, LC_ALL: 'en_US.UTF-8' },
  };
  return new Promise((resolve) =>
    execFile(program, ['-nPwl', '-d', '0-999999', '-F', 'cfain'], options, (_error, output) => {
      const writers = new Map<string, string>();
      const fields: Record<string, string> = {};
      for (const line of output.split('\n')) {
        const key = line.charAt(0);
        if (key === 'f') fields.a = fields.i = '';
        fields[key] = line.slice(1);
        if (key === 'n' && (fields.a === 'w' || fields.a === 'u'))
          writers.set(`${fields.i}/${basename(line)}`, fields.c ?? '');
      }
      resolve(writers);
    }),
  );
}
