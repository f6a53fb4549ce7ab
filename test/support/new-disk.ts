// Workspaces to fill a new disk with, and e2fsprogs as the judge of the result.
import { execFileSync, spawnSync } from 'node:child_process';
import { expect } from 'vitest';

const WITH_SBIN = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };

/** e2fsck exits with 0 for some faults, such as a wrong count, so it must also have said nothing. */
export function expectSound(image: string) {
  const { status, stdout, stderr } = spawnSync('e2fsck', ['-fn', image], {
    env: WITH_SBIN,
    encoding: 'utf8',
  });
  const remarks = `${stdout}${stderr}`
    .split('\n')
    .filter((line) => !/^(Pass \d|e2fsck \d|$)| files \(/.test(line));
  expect({ status, remarks }).toEqual({ status: 0, remarks: [] });
}

export function debugfs(image: string, command: string) {
  return execFileSync('debugfs', ['-R', command, image], {
    env: WITH_SBIN,
    stdio: 'pipe',
    maxBuffer: 2 ** 26,
  });
}

export function write(path: string, content: string | Buffer, more = {}) {
  const bytes = Buffer.from(content);
  return { op: 'write', path, guard: 'absent', size: bytes.length, content: [bytes], ...more };
}

export const mkdir = (path: string, more = {}) => ({ op: 'mkdir', path, ...more });
export const link = (path: string, target: string) => ({ op: 'link', path, guard: 'absent', target });

/** A folder of empty files, whose names are padded to a length. */
export function crowded(folder: string, count: number, nameLength = 0) {
  const names = Array.from({ length: count }, (_, index) => `é${index}`.padEnd(nameLength, 'x'));
  return [mkdir(folder), ...names.map((name) => write(`${folder}/${name}`, ''))];
}
