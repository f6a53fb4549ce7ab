import { setTimeout as delay } from 'node:timers/promises';
import { hasCode, SandpiperError } from '../sandbox/errors';
import type { ServiceStatus } from './api';
import { dial, type SilenceListener } from './dial';
import { sandpiperHome } from './home';
import { launchService, readBuild } from './launch-service';
import { isNobodyListening, readClaim, type Build, type Claim } from './rendezvous';
import { ServiceClient, type ClientSetup } from './service-client';

export interface ConnectOptions extends ClientSetup {
  home?: string;
  /** Asked when an older service is busy. Without a yes, that one is used. */
  confirmUpgrade?: (status: ServiceStatus) => Promise<boolean>;
}

const ATTEMPTS = 10;
const WARN_AFTER_MS = 5000;
const GIVE_UP_AFTER_MS = 20_000;

/**
 * The service that runs now, of whatever version. Starts none. If it falls silent, the user is warned. Connecting
 * then fails in the end, while a connection that stands is kept: closing it would end the user's commands.
 */
export async function findService(options: ConnectOptions): Promise<ServiceClient | undefined> {
  const claim = readClaim(options.home ?? sandpiperHome());
  if (!claim) return undefined;
  const news = `The Sandpiper service (process ${claim.pid}) does not answer.`;
  const remedy = 'To end it, run "sandpiper service stop". Files are kept.';
  let connecting = true;
  let gaveUp = false;
  const client = await openClient(claim, options, (milliseconds) => {
    if (milliseconds === WARN_AFTER_MS) void options.handlers?.warn?.(`${news} Still waiting. ${remedy}`);
    return (gaveUp = connecting && milliseconds >= GIVE_UP_AFTER_MS);
  });
  connecting = false;
  if (gaveUp) throw new SandpiperError('unavailable', `${news} ${remedy}`);
  return client;
}

/** Undefined if nobody listens, or the connection closes first. */
export async function openClient(claim: Claim, setup: ClientSetup, onSilence: SilenceListener) {
  let hungUp = false;
  try {
    const socket = await dial(claim, 'calls', (milliseconds) => (hungUp = onSilence(milliseconds)));
    return await ServiceClient.open(claim, socket, setup);
  } catch (error) {
    // So many have been left waiting that the socket takes no more.
    if (hasCode(error, 'EAGAIN')) hungUp = onSilence(Infinity);
    if (hungUp || isNobodyListening(error) || hasCode(error, 'unavailable')) return undefined;
    throw error;
  }
}

/** Starts the service if need be, and replaces an older one when it is idle or the user agrees. */
export async function connectToService(options: ConnectOptions): Promise<ServiceClient> {
  // Asked anew each time, since a snap's state moves once its old service has made way.
  const home = () => options.home ?? sandpiperHome();
  const ours = readBuild(options.installation);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const client = await findService(options);
    if (!client) {
      await delay(attempt * attempt * 10);
      await launchService(home(), options.installation);
    } else if (isNewer(ours, client.build) && (await makeWay(client, options))) {
      await client.closed;
    } else {
      return client;
    }
  }
  throw new SandpiperError(
    'failed',
    `The Sandpiper service does not stay up. See service-stderr.log in ${home()}.`,
  );
}

function isNewer(ours: Build, theirs: Build): boolean {
  if (ours.id === theirs.id) return false;
  // Sorting with a collator loads ICU data, which is why the common case above comes first.
  return (
    (ours.version.localeCompare(theirs.version, 'en', { numeric: true }) || ours.builtAt - theirs.builtAt) > 0
  );
}

async function makeWay(client: ServiceClient, { confirmUpgrade }: ConnectOptions): Promise<boolean> {
  try {
    if (await client.call.retire()) return true;
    if (!(await confirmUpgrade?.(await client.call.status()))) return false;
    await client.call.stop();
  } catch (error) {
    // Another client has replaced it in the meantime.
    if (!hasCode(error, 'unavailable')) throw error;
  }
  return true;
}
