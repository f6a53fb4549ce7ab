import os from 'node:os';
import { call, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';

const RECENT_LINES = 40;

type Service = Pick<ServiceContext, 'status' | 'describe' | 'sandbox' | 'sandboxes' | 'log' | 'redact'>;

export function diagnosticsFeature(service: Service) {
  return {
    calls: {
      /** A sandbox's log, or the service's, with secrets removed. */
      log: call(
        [text.optional()],
        ([name]) => (name === undefined ? service : service.sandbox(name)).log.text(),
        { background: true },
      ),
      /** Plain text for a bug report. */
      diagnostics: call([], () => describeDiagnostics(service)),
    },
  } satisfies Feature;
}

async function describeDiagnostics(service: Service): Promise<string> {
  const { version, build, pid, home, memoryBytes, clients } = service.status();
  const { sandboxes, tombstones } = await service.describe();
  const lines = [
    `Sandpiper service ${version} (build ${build}), process ${pid}`,
    `Node ${process.versions.node} on ${os.type()} ${os.release()} ${process.arch}`,
    `State in ${home}`,
    `${Math.round(memoryBytes / 2 ** 20)} MB of memory, ${clients} connected`,
  ];
  for (const info of sandboxes) {
    const sandbox = service.sandboxes.find(({ record }) => record.identity === info.identity);
    lines.push(
      '',
      `== ${info.name}: ${info.provider}, ${info.state}${info.detail ? ` (${info.detail})` : ''}`,
      `Options: ${JSON.stringify(sandbox?.record.options ?? {})}`,
      `Isolation: ${info.isolation}`,
      `Transport: ${info.transport}. ${info.transportReason}`,
      `Sync: ${info.sync ? JSON.stringify(info.sync) : 'no folder'}`,
      ...Object.entries(info.capabilities).map(
        ([name, it]) => `  ${name}: ${it.available ? 'yes' : `no. ${it.reason}`}`,
      ),
      sandbox?.log.text(RECENT_LINES) ?? '',
    );
  }
  for (const { name, provider, id, reason } of tombstones)
    lines.push('', `== ${name} (${provider} ${id}) may live on: ${reason}`);
  lines.push('', '== Service log', service.log.text(RECENT_LINES));
  return service.redact(lines.join('\n'));
}
