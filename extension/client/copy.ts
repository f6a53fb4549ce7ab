// What is said of a copy, in the editor and on the command line alike.
import { byteSize, count, listedBriefly } from '../sandbox/text';
import type { CopyResult } from './api';

type Copied = Extract<CopyResult, { outcome: 'copied' }>;

export const CONSENT_HEADINGS = {
  replaces: 'These exist, and would be replaced without a copy being kept:',
  risky: 'These would be added to your folder, and programs on this computer may act on them by themselves:',
};

export function describeCopied({ files, bytes }: Copied, destination: string): string {
  return `Copied ${count(files, 'file')} (${byteSize(bytes)}) to ${destination}`;
}

export function describeRepositories({ repositories }: Copied): string | undefined {
  if (repositories.length === 0) return undefined;
  return `A .git from a sandbox may hold hooks, so clone it and do not work in it: ${listedBriefly(repositories)}.`;
}
