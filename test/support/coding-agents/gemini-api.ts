// A stand-in for the Gemini API, whose model runs a script: one shell command in each turn, and then "All done."
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { privateAuthority } from '../network/certificates';
import { listening } from '../network/rig';

export async function startGeminiApi(key: string, commands: string[]) {
  const { ca, server: identity } = privateAuthority('IP:127.0.0.1');
  /** What the agent reported of each command. */
  const outputs: string[] = [];
  const server = createServer(identity, async (request, response) => {
    const { contents = [] } = await json(request);
    if (request.headers['x-goog-api-key'] !== key)
      return void response.writeHead(400).end('{"error":{"code":400,"message":"API key not valid."}}');
    const results = contents.flatMap(({ parts }) => parts.flatMap((part) => part.functionResponse ?? []));
    results.forEach((result, turn) => (outputs[turn] = JSON.stringify(result.response)));
    const command = commands[results.length];
    const part = command
      ? { functionCall: { name: 'run_shell_command', args: { command } } }
      : { text: 'All done.' };
    const candidates = [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`data: ${JSON.stringify({ candidates })}\n\n`);
  });
  return { url: `https://127.0.0.1:${await listening(server)}`, ca, outputs };
}
