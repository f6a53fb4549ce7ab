import type { ExecRequest } from './api';
import type { ServiceClient } from './service-client';

interface CaptureOptions {
  /** Of stdout and stderr together. A command that prints more is ended, and `isCutOff` is set. */
  limitBytes: number;
  input?: Uint8Array;
  signal?: AbortSignal;
}

/** Runs a command to its end, and returns what it printed. */
export async function captureOutput(
  client: ServiceClient,
  request: ExecRequest,
  { limitBytes, input, signal }: CaptureOptions,
) {
  const tooMuch = new AbortController();
  const parts = { stdout: [] as Uint8Array[], stderr: [] as Uint8Array[] };
  let bytes = 0;
  const command = client.exec(request, {
    signal: AbortSignal.any([tooMuch.signal, ...(signal ? [signal] : [])]),
    onOutput(data, stream) {
      if ((bytes += data.length) > limitBytes) tooMuch.abort();
      else parts[stream].push(data);
    },
  });
  if (input) void command.write(input);
  void command.endInput();
  const { code } = await command.result;
  const [stdout, stderr] = [Buffer.concat(parts.stdout), Buffer.concat(parts.stderr)];
  return { code, stdout, stderr, isCutOff: tooMuch.signal.aborted };
}
