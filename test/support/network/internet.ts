import { rmSync } from 'node:fs';
import path from 'node:path';
import { Sandpiper } from '../cli';
import { writeFiles } from '../folders';
import { installWithService } from '../installation';

/** The product, for which a port of any .test host is a server on loopback. `servers` gives the real port of each. */
export async function sandpiperWithInternet(servers: Record<number, number>, env = {}) {
  const { root, dist } = await installWithService(path.join(import.meta.dirname, 'service-main.ts'));
  const sandpiper = new Sandpiper(env, dist).warmed();
  writeFiles(sandpiper.home, { 'servers.json': JSON.stringify(servers) });
  const dispose = sandpiper.dispose.bind(sandpiper);
  return Object.assign(sandpiper, { dispose: () => dispose().then(() => rmSync(root, { recursive: true })) });
}
