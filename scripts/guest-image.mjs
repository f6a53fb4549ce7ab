// Keeps dist/guest up to date, one build at a time. Run as a program, it is the build in the background.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, truncateSync } from 'node:fs';
import { constants, getPriority, setPriority } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { buildGuestImage, prepareUnattendedBuild } from '../guest/build.mjs';
import { steps } from '../guest/recipe/run.mjs';
import { BuildStatus } from './build-status.mjs';
import { main, root } from './programs.mjs';
import { isFresh, refresh } from './stamps.mjs';

export const IMAGE_FOLDER = path.join(root, 'dist/guest');
const LOG = `${IMAGE_FOLDER}.build.log`;
const GUEST = { inputs: ['guest'], outputs: ['dist/guest'] };
const POLL_MS = 250;
const THIS_FILE = fileURLToPath(import.meta.url);

/** The stamps of the image at its best, and of one that will do for a start. */
const [FULL, QUICK] = ['guest', 'quick-guest'];
const isUsable = () => isFresh(FULL, GUEST) || isFresh(QUICK, GUEST);

/** Returns once the image, with the compiled kernel, is in place. */
export async function buildImage() {
  const status = new BuildStatus(IMAGE_FOLDER);
  for (let shown; !isFresh(FULL, GUEST); await sleep(POLL_MS)) {
    if (status.claim({ quick: false, replacesOutdated: !isUsable() })) return build(status, { quick: false });
    const step = status.running()?.step ?? shown;
    if (step !== shown) console.error(`Waiting for another build of the guest image: ${(shown = step)}…`);
  }
}

/** Returns once a build that outlives this process is under way, if one is needed. */
export async function buildImageInBackground() {
  const status = new BuildStatus(IMAGE_FOLDER);
  if (status.running() || isUsable()) return;
  const { failure } = status.read() ?? {};
  if (failure) console.error(`The last build of the guest image failed: ${failure}`);
  prepareUnattendedBuild();

  mkdirSync(path.dirname(LOG), { recursive: true });
  const log = openSync(LOG, 'a');
  const stdio = ['ignore', log, log, 'ipc'];
  const builder = fork(THIS_FILE, { cwd: root, stdio, detached: true, execArgv: [], windowsHide: true });
  closeSync(log);
  // It hangs up once the status file is there for a boot to find.
  await once(builder, 'disconnect');
  builder.unref();
  console.error(`Building the guest image in the background; only v86 waits for it. Its log is ${LOG}.`);
}

/** Lets `fill` put an image in place, which then counts as built until something in guest/ changes. */
export async function replaceImage(fill) {
  const status = new BuildStatus(IMAGE_FOLDER);
  const { pid } = status.running() ?? {};
  if (pid) throw new Error(`Process ${pid} is building the guest image. Wait for it, or end it.`);
  await fill();
  await refresh(FULL, GUEST, () => undefined);
  status.succeed();
}

async function build(status, { quick }) {
  const report = (step) => status.report(step);
  steps.subscribe(report);
  try {
    await refresh(quick ? QUICK : FULL, GUEST, async () => {
      if ((await buildGuestImage(IMAGE_FOLDER, { quick })) === 'stock')
        console.error(`The image has Debian's own kernel. "npm run build" compiles one that syncs faster.`);
    });
    status.succeed();
  } catch (error) {
    status.fail(error.message);
    throw error;
  } finally {
    steps.unsubscribe(report);
  }
}

if (process.argv[1] === THIS_FILE && process.send) {
  await main(async () => {
    const status = new BuildStatus(IMAGE_FOLDER);
    const isOurs = status.claim({ quick: true, replacesOutdated: true, log: LOG });
    if (process.connected) process.disconnect();
    if (!isOurs) return;
    truncateSync(LOG);
    // The editor is starting at the same time.
    setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
    await build(status, { quick: true });
  });
}
