import { expect, it } from 'vitest';
import { Options } from '../../../../extension/providers/local/options';
import { Loopback } from '../../../../extension/providers/local/seatbelt/loopback';
import { seatbeltArguments } from '../../../../extension/providers/local/seatbelt/profile';
import { programs } from './set-up';

const NETSTAT = `Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  192.168.1.5.50123      192.168.1.9.443        ESTABLISHED
tcp46      0      0  *.5000                 *.*                    LISTEN
tcp6       0      0  ::1.5432               *.*                    LISTEN
tcp4       0      0  127.0.0.1.6379         *.*                    LISTEN
udp4       0      0  *.5353                 *.*
udp4       0      0  *.*                    *.*
`;

it('closes the ports that are in use, and gives no two sandboxes one proxy', async () => {
  const loopback = new Loopback(`${programs({ 'bin/netstat': `#!/bin/sh\necho '${NETSTAT}'` })}/bin/netstat`);
  const shares = await Promise.all(Array.from({ length: 128 }, () => loopback.share([6379])));
  const [{ proxyPort, closedPorts, release }] = shares;
  const others = shares.slice(1).map((share) => share.proxyPort);
  expect(closedPorts).toEqual({ tcp: [53, 5000, 5432, ...others.sort()], udp: [53, 5353] });
  await expect(loopback.share([])).rejects.toThrow('No port is free');
  release();
  expect(await loopback.share([])).toMatchObject({ proxyPort });
});

it("keeps a folder's name out of the rules", () => {
  const argumentsFor = (folder) =>
    seatbeltArguments({
      readable: [folder],
      writable: [folder],
      settings: folder,
      userFolderSuffix: 'sandpiper-0',
      closedPorts: { tcp: [53], udp: [53] },
    });
  const name = '/Users/a "b") (allow default';
  expect(argumentsFor(name).at(-1)).toBe(argumentsFor('/plain').at(-1));
  expect(argumentsFor(name)).toContain(`P0=${name}`);
});

it.each(['postgres', '0', '65536', '80-90'])('refuses "%s" for a port', (hostPorts) => {
  expect(Options.safeParse({ hostPorts }).error.message).toContain('give port numbers');
});
