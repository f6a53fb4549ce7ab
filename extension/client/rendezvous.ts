// How a client finds the service. Each service that starts claims the next generation, and only the highest
// counts. A claim is alive while its socket answers, so a killed service leaves no lock to wait for.
import { mkdirSync, readdirSync, readFileSync, watch } from 'node:fs';
import path from 'node:path';
import { hasCode } from '../sandbox/errors';

export interface Build {
  version: string;
  id: string;
  builtAt: number;
}

export interface Claim {
  pid: number;
  address: string;
  token: string;
  build: Build;
}

/** Only its owner can enter it. */
export function runFolder(home: string): string {
  const folder = path.join(home, 'run');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

export function claimFile(home: string, generation: number): string {
  return path.join(home, 'run', `claim-${generation}.json`);
}

export function latestGeneration(home: string): number {
  const generations = readdirSync(runFolder(home)).map((name) => /^claim-(\d+)\.json$/.exec(name)?.[1] ?? 0);
  return Math.max(0, ...generations.map(Number));
}

/** A claim is not flushed, so one that makes no sense is from before a power cut: as dead as a missing one. */
export function readClaim(home: string, generation = latestGeneration(home)): Claim | undefined {
  try {
    const claim = JSON.parse(readFileSync(claimFile(home, generation), 'utf8')) as Partial<Claim> | null;
    return typeof claim?.address === 'string' ? (claim as Claim) : undefined;
  } catch (error) {
    if (error instanceof SyntaxError || hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

export function isNobodyListening(error: unknown): boolean {
  return hasCode(error, 'ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'EPIPE');
}

/** Calls back when a service may have started. It starts none. */
export function watchForService(listener: () => void, home: string): { dispose(): void } {
  const watcher = watch(runFolder(home), (_event, name) => name?.startsWith('claim-') && listener());
  watcher.on('error', () => watcher.close());
  return { dispose: () => watcher.close() };
}
