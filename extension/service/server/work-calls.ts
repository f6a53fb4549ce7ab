import * as z from 'zod';
import type { WorkCalls } from '../../client/work-api';
import { checkpoint, fork, removeCheckpoint, rollback } from '../lifecycle/checkpoints';
import type { Registry } from '../registry/registry';
import { requireCapability } from '../sandbox-info';
import { fetchCommits, sendHistory } from '../work/git';
import { findFiles, findText } from '../work/search';
import type { Client } from './clients';
import type { ArgumentSchemas, Handlers } from './handlers';

const text = z.string();
const task = text.optional();
const port = z.int().min(1).max(65535);
const flag = z.boolean().optional();

export const WORK_ARGUMENTS: ArgumentSchemas<WorkCalls> = {
  network: z.tuple([text]),
  allowHosts: z.tuple([text, z.array(text)]),
  revokeHosts: z.tuple([text, z.array(text)]),
  ports: z.tuple([text]),
  forwardPort: z.tuple([text, port]),
  closePort: z.tuple([text, port]),
  checkpoint: z.tuple([text, text, task]),
  rollback: z.tuple([text, text, task]),
  removeCheckpoint: z.tuple([text, text]),
  fork: z.tuple([text, text, text.optional(), task]),
  sendHistory: z.tuple([text, task]),
  fetchCommits: z.tuple([text, task]),
  findFiles: z.tuple([text, task]),
  findText: z.tuple([text, z.object({ text, regex: flag, matchCase: flag }), task]),
};

export function workHandlersFor(registry: Registry, client: Client): Handlers<WorkCalls> {
  const networkOf = async (name: string) => {
    const sandbox = registry.get(name);
    await requireCapability(sandbox, 'network', 'have a network list');
    return sandbox.network;
  };
  const enforce = async (name: string, revoked: string[]) => {
    const changed = registry.get(name);
    const folder = changed.record.sync?.folder;
    const affected = registry.sandboxes.filter(
      (one) => one === changed || (folder && one.record.sync?.folder === folder),
    );
    await Promise.all(affected.map(({ network }) => network.enforce(revoked)));
  };
  const portsOf = async (name: string) => {
    const sandbox = registry.get(name);
    await requireCapability(sandbox, 'ports', 'forward ports');
    return { ports: sandbox.ports, link: await sandbox.connection.use() };
  };

  return {
    async network(name) {
      const network = await networkOf(name);
      return { allowed: await network.listed(), attempts: network.attempts };
    },
    async allowHosts(name, entries) {
      await (await networkOf(name)).allow(entries);
      await enforce(name, []);
    },
    async revokeHosts(name, entries) {
      await (await networkOf(name)).revoke(entries);
      await enforce(name, entries);
    },

    async ports(name) {
      const { ports, link } = await portsOf(name);
      await ports.look(link);
      return ports.info;
    },
    async forwardPort(name, number) {
      const { ports, link } = await portsOf(name);
      return ports.forward(link, number);
    },
    closePort: (name, number) => registry.get(name).ports.close(number),

    checkpoint: (name, label, id) =>
      client.runTask(id, async (task) => void (await checkpoint(registry.get(name), label, task))),
    rollback: (name, label, id) => client.runTask(id, (task) => rollback(registry.get(name), label, task)),
    removeCheckpoint: (name, label) => removeCheckpoint(registry.get(name), label),
    fork: (name, copy, label, id) =>
      client.runTask(id, (task) => fork(registry, registry.get(name), copy, label, task)),

    sendHistory: (name, id) => client.runTask(id, (task) => sendHistory(registry.get(name), task)),
    fetchCommits: (name, id) => client.runTask(id, (task) => fetchCommits(registry.get(name), task)),

    findFiles: (name, id) => client.runTask(id, (task) => findFiles(registry.get(name), task)),
    findText: (name, request, id) =>
      client.runTask(id, (task) => findText(registry.get(name), request, task)),
  };
}
