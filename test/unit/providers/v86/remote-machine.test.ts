import { Duplex } from 'node:stream';
import { pack } from 'msgpackr';
import { expect, test } from 'vitest';
import type { Image } from '../../../../extension/providers/v86/images';
import { RemoteMachine } from '../../../../extension/providers/v86/remote-machine';
import { BLANK_DISK } from '../../../../extension/providers/v86/snapshots';

async function afterReceiving(message: Uint8Array) {
  const channel = new Duplex({ objectMode: true, read() {}, write: (_message, _encoding, done) => done() });
  const log: string[] = [];
  const machine = new RemoteMachine({
    host: { channel, loss: 'its tab was closed' },
    image: {} as Image,
    model: { imageId: '', memoryMB: 128, networkCard: false },
    disk: BLANK_DISK,
    log: (line) => log.push(line),
  });
  channel.push(message);
  channel.push(null);
  await machine.gone;
  return { reason: machine.ended.reason.message, log };
}

const call = (name: string, value?: unknown) => ({ id: 1, call: name, value });

test.each([
  ['bytes that are no message', Buffer.from([0xdd, 0xff])],
  ['a message of another shape', pack({ id: 1 })],
  ['an unknown call', pack([call('constructor')])],
  ['an answer to no call', pack([{ id: 5 }])],
  ['a file that is not offered', pack([call('read', { source: '../machine.json', offset: 0, length: 1 })])],
  ['a read that is too long', pack([call('read', { source: 'disk', offset: 0, length: 2 ** 30 })])],
  ['a write before the disk', pack([call('write', [{ offset: -1, bytes: Buffer.alloc(1) }])])],
])('%s ends the machine with a reason', async (_name, message) => {
  expect((await afterReceiving(message)).reason).toContain('it sent a malformed message');
});

test("the guest's console reaches the log as text", async () => {
  const { log, reason } = await afterReceiving(pack([call('log', ['\x1b[2Jhello'])]));
  expect(log).toEqual(['\\u001b[2Jhello']);
  expect(reason).toContain('its tab was closed');
});
