import type { ServerResponse } from 'node:http';

/** An answer other than success, in the shape that Daytona's API, proxy and daemon share. */
export class Refusal extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
    /** For the routes whose errors have another shape. */
    private readonly body?: object,
  ) {
    super(message);
  }

  toJSON() {
    return (
      this.body ?? { statusCode: this.statusCode, message: this.message, timestamp: new Date().toISOString() }
    );
  }
}

export function respond(response: ServerResponse, status: number, body: unknown) {
  response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body ?? {}));
}
