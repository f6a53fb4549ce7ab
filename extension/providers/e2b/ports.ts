import type * as Sdk from 'e2b';
import type { Sandbox } from '../../sandbox/provider';
import type { Details } from './account';

const PUBLIC = 'Anyone on the internet who knows this address can reach it.';
const PRIVATE =
  "It is private: E2B refuses requests without the sandbox's traffic token, a browser's too. " +
  'To open it, boot a sandbox with the option publicPorts.';

/** Goes by what E2B says and not by our option, since an adopted sandbox's ports are public by default. */
export function portUrls(envd: Sdk.Sandbox, { network }: Details): NonNullable<Sandbox['portUrl']> {
  const audience = network?.allowPublicTraffic === false ? PRIVATE : PUBLIC;
  return (port) => ({ url: `https://${envd.getHost(port)}`, audience });
}
