import { existsSync } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { createServer } from 'node:http';
import path from 'node:path';
import { readBuild } from '../client/launch-service';
import { watchForEditorUpdate } from './editor-update';
import type { Dialer } from './features/network';
import { listenPrivately, removeSocket, stakeClaim } from './server/claim';
import { keepReserve, withReserve } from './server/reserve';
import { Server } from './server/server';
import { Service, type ProviderFactories } from './service';

/** A younger copy may be one that a client is about to start. */
const OLD_COPY_MS = 60 * 60 * 1000;

/** Runs this process as the service of `home`, or exits at once if another one is that. */
export async function runService(
  home: string,
  bundles: string,
  providers: ProviderFactories,
  dialer: Dialer,
): Promise<void> {
  // With no room for a copy, it runs from the installation, which has this file one folder up.
  const build = readBuild(existsSync(path.join(bundles, 'build.json')) ? bundles : path.dirname(bundles));
  const listener = createServer();
  const claim = await withReserve(home, () => listenPrivately(listener, home, build));
  const exit = () => void removeSocket(claim).finally(() => process.exit(0));

  // Clients can connect as soon as the claim is staked. They wait until the records are read.
  const serving = withReserve(home, () => stakeClaim(home, claim)).then(async (won) => {
    if (!won) return exit();
    const service = new Service({ home, bundles, build, providers, dialer, onDidStop: exit });
    await service.start();
    stayUp(service);
    await watchForEditorUpdate(() => {
      service.log.write('VS Code is being updated, and would kill the service. Stopping first.');
      void service.stop();
    });
    return new Server(service, claim.token);
  });
  listener.on('upgrade', (request, connection, head) => {
    connection.on('error', () => connection.destroy());
    void serving.then((server) => server?.accept(request, connection, head));
  });
  if (!(await serving)) return;

  // The client that started us waits for a first byte, and may be gone by now.
  process.stdout.on('error', () => undefined).write('ready\n');
  await keepReserve(home);
  await removeOldCopies(path.join(home, 'bundles'), bundles);
}

/** Every terminal would go with the service, so a fault in one corner is logged, and not fatal. */
function stayUp(service: Service): void {
  const note = (error: unknown) =>
    service.log.write(`Fault: ${error instanceof Error ? error.stack : String(error)}`);
  process.on('uncaughtException', note).on('unhandledRejection', note);
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => void service.stop());
}

async function removeOldCopies(copies: string, bundles: string): Promise<void> {
  for (const copy of (await readdir(copies).catch(() => [])).map((name) => path.join(copies, name))) {
    const isOld = copy !== bundles && Date.now() - (await stat(copy)).mtimeMs > OLD_COPY_MS;
    if (isOld) await rm(copy, { recursive: true, force: true });
  }
}
