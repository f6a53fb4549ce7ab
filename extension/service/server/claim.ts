import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmod, link, mkdtemp, readdir, rm, truncate, writeFile } from 'node:fs/promises';
import { connect, type Server } from 'node:net';
import path from 'node:path';
import {
  claimFile,
  isNobodyListening,
  latestGeneration,
  readClaim,
  runFolder,
  type Build,
  type Claim,
} from '../../client/rendezvous';
import { hasCode } from '../../sandbox/errors';

/** The system allows 104 on macOS and 108 on Linux. */
const LONGEST_SOCKET_PATH = 100;
const SHORT_FOLDER_PREFIX = '/tmp/sandpiper-socket-';

/** Listens on a socket that only this user can reach, and that no other service uses. */
export async function listenPrivately(server: Server, home: string, build: Build): Promise<Claim> {
  const name = randomBytes(6).toString('hex');
  await chmod(runFolder(home), 0o700);
  let address = path.join(runFolder(home), `${name}.sock`);
  if (process.platform === 'win32') {
    address = `\\\\.\\pipe\\sandpiper-${createHash('sha256').update(home).digest('hex').slice(0, 16)}-${name}`;
  } else if (Buffer.byteLength(address) > LONGEST_SOCKET_PATH) {
    address = path.join(await mkdtemp(SHORT_FOLDER_PREFIX), `${name}.sock`);
  }
  await once(server.listen(address), 'listening');
  return { pid: process.pid, address, token: randomBytes(24).toString('hex'), build };
}

export async function removeSocket({ address }: Claim): Promise<void> {
  if (process.platform === 'win32') return;
  const socket = /^\/tmp\/sandpiper-socket-\w+\/\w+\.sock$/.test(address) ? path.dirname(address) : address;
  if (address.endsWith('.sock')) await rm(socket, { recursive: true, force: true });
}

/** Becomes the one service of this home, unless another is alive. See client/rendezvous.ts. */
export async function stakeClaim(home: string, claim: Claim): Promise<boolean> {
  const draft = path.join(runFolder(home), `draft-${claim.pid}.json`);
  try {
    await writeFile(draft, JSON.stringify(claim), { mode: 0o600 });
    for (;;) {
      const generation = latestGeneration(home);
      const holder = readClaim(home, generation);
      if (holder && (await answers(holder))) return holder.token === claim.token;
      try {
        // A link appears whole, and for one contender only.
        await link(draft, claimFile(home, generation + 1));
      } catch (error) {
        if (hasCode(error, 'EEXIST')) continue;
        throw error;
      }
      // A contender that was slow may have taken a number which a later service had already swept.
      if (latestGeneration(home) !== generation + 1) return false;
      await sweep(home, generation);
      return true;
    }
  } finally {
    await rm(draft, { force: true });
  }
}

/** Frees the room of the latest claim if its service is gone. The file stays, since it holds the number. */
export async function emptyDeadClaim(home: string): Promise<void> {
  const generation = latestGeneration(home);
  const holder = readClaim(home, generation);
  if (holder && (await answers(holder))) return;
  if (holder) await removeSocket(holder);
  await truncate(claimFile(home, generation)).catch((error: unknown) => {
    if (!hasCode(error, 'ENOENT')) throw error;
  });
}

async function answers({ address }: Claim): Promise<boolean> {
  const socket = connect(address);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    return !isNobodyListening(error);
  } finally {
    socket.destroy();
  }
}

async function sweep(home: string, upTo: number): Promise<void> {
  for (const name of await readdir(runFolder(home))) {
    const generation = Number(/^claim-(\d+)\.json$/.exec(name)?.[1]);
    if (!(generation <= upTo)) continue;
    const dead = readClaim(home, generation);
    if (dead) await removeSocket(dead);
    await rm(claimFile(home, generation), { force: true });
  }
}
