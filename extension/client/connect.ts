import { setTimeout as delay } from 'node:timers/promises';
import { hasCode, SandpiperError } from '../sandbox/errors';
import type { ServiceStatus } from './api';
import { dial } from './dial';
import { launchService, readBuild } from './launch-service';
import { isNobodyListening, readClaim, sandpiperHome, type Build } from './rendezvous';
import { ServiceClient, type ClientSetup } from './service-client';

export { sandpiperHome, watchForService } from './rendezvous';

export interface ConnectOptions extends ClientSetup {
  home?: string;
  /** Asked when an older service is busy. Without a yes, that one is used. */
  confirmUpgrade?: (status: ServiceStatus) => Promise<boolean>;
}

const ATTEMPTS = 10;

/** The service that runs now, of whatever version. Starts none. */
export async function findService(options: ConnectOptions): Promise<ServiceClient | undefined> {
  const claim = readClaim(options.home ?? sandpiperHome());
  if (!claim) return undefined;
  try {
    return await ServiceClient.open(claim, await dial(claim, 'calls'), options);
  } catch (error) {
    if (isNobodyListening(error) || hasCode(error, 'unavailable')) return undefined;
    throw error;
  }
}

/** Starts the service if need be, and replaces an older one when it is idle or the user agrees. */
export async function connectToService(options: ConnectOptions): Promise<ServiceClient> {
  const home = options.home ?? sandpiperHome();
  const ours = readBuild(options.installation);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const client = await findService(options);
    if (!client) {
      await delay(attempt * attempt * 10);
      await launchService(home, options.installation);
    } else if (isNewer(ours, client.build) && (await makeWay(client, options))) {
      await client.closed;
    } else {
      return client;
    }
  }
  throw new SandpiperError(
    'failed',
    `The Sandpiper service does not stay up. See service-stderr.log in ${home}.`,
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
