// A template is a stopped machine whose workspace has never held a file. Deleting the workspace from a copy of the
// disk would leave its content in free blocks, where root could read it. So the system's changes are copied, file by
// file, onto a new disk.
import { PassThrough } from 'node:stream';
import { SandpiperError } from '../../sandbox/errors';
import { runPiped } from '../../sandbox/piped';
import type { Operation, Sandbox } from '../../sandbox/provider';
import { storageError } from './file-io';
import type { Launcher } from './launcher';
import { SandboxFolder, type MachineRecord } from './sandbox-folder';
import { copySparsely } from './sparse-copy';

/** The disk is mounted out of sight, and can be mounted again. Its overlay marks deletions with xattrs and devices. */
const inUpperLayer = (command: string) => [
  '/bin/sh',
  '-c',
  `disk=$(mktemp -d -p /run) && busybox mount -t ext4 /dev/sdb "$disk" && cd "$disk/upper" && busybox umount -l "$disk" && rmdir "$disk" || exit 2
  ${command}`,
];
const TAR = "tar --xattrs --xattrs-include='*' --numeric-owner --blocking-factor=128";
const LEFT_OUT = ['./tmp/*', './var/tmp/*', './root/.bash_history', './var/cache/apt/archives/*.deb'];
/** tar exits with 1 if a file changed while it was read, as a log may. */
const PACK = `${TAR} --sparse ${LEFT_OUT.map((pattern) => `--exclude='${pattern}'`).join(' ')} -cf - .; [ $? -le 1 ]`;
const UNPACK = `${TAR} -xpf - && sync -f .`;

export async function saveTemplate(
  launcher: Launcher,
  source: { record: MachineRecord; sandbox: Sandbox },
  folder: string,
  operation: Operation,
): Promise<void> {
  const record = { ...source.record, identity: 'template', formatted: false };
  await new SandboxFolder(folder).write(record);
  const ref = { identity: record.identity, name: 'template', options: {}, folder };
  const running = await launcher.launch(ref, record, { ...operation, log: () => undefined });
  const failed = new AbortController();
  const signal = AbortSignal.any([operation.signal, failed.signal]);
  try {
    const target = await running.connect(signal);
    operation.progress('Copying what is installed');
    const archive = new PassThrough();
    await Promise.all([
      runPiped(source.sandbox, {
        argv: inUpperLayer(PACK),
        output: archive,
        purpose: 'read its system',
        signal,
      }),
      runPiped(target, { argv: inUpperLayer(UNPACK), input: archive, purpose: 'write the template', signal }),
    ]);
  } finally {
    failed.abort();
    await running.stop();
    await running.machine.gone;
  }
}

export async function copyTemplate(
  template: string,
  target: SandboxFolder,
  model: Pick<MachineRecord, 'identity' | 'memoryMB' | 'networkCard'>,
  signal: AbortSignal,
): Promise<void> {
  const source = new SandboxFolder(template);
  const record = await source.read();
  if (!record?.formatted || !(await source.hasDisk())) {
    throw new SandpiperError(
      'damaged',
      `The template in ${template} is damaged. Remove it, and save it again.`,
    );
  }
  await target.write({ ...record, ...model });
  await copySparsely(source.disk, target.disk, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    throw storageError(error, target.disk);
  });
}
