import os from 'node:os';
import { describeState } from './sandbox-info';
import type { Service } from './service';

const RECENT_LINES = 40;

/** Plain text for a bug report. */
export async function describeDiagnostics(service: Service): Promise<string> {
  const { version, build, pid, home, memoryBytes, clients } = service.status;
  const { sandboxes, tombstones } = await describeState(service.registry);
  const lines = [
    `Sandpiper service ${version} (build ${build}), process ${pid}`,
    `Node ${process.versions.node} on ${os.type()} ${os.release()} ${process.arch}`,
    `State in ${home}`,
    `${Math.round(memoryBytes / 2 ** 20)} MB of memory, ${clients} connected`,
  ];
  for (const info of sandboxes) {
    const managed = service.registry.sandboxes.find(({ record }) => record.identity === info.identity);
    lines.push(
      '',
      `== ${info.name}: ${info.provider}, ${info.state}${info.detail ? ` (${info.detail})` : ''}`,
      `Options: ${JSON.stringify(managed?.record.options ?? {})}`,
      `Isolation: ${info.isolation}`,
      `Transport: ${info.transport}. ${info.transportReason}`,
      `Sync: ${info.sync ? JSON.stringify(info.sync) : 'no folder'}`,
      ...Object.entries(info.capabilities).map(
        ([name, it]) => `  ${name}: ${it.available ? 'yes' : `no. ${it.reason}`}`,
      ),
      managed?.log.text(RECENT_LINES) ?? '',
    );
  }
  for (const { name, provider, id, reason } of tombstones)
    lines.push('', `== ${name} (${provider} ${id}) may live on: ${reason}`);
  lines.push('', '== Service log', service.log.text(RECENT_LINES));
  return service.environment.redact(lines.join('\n'));
}
