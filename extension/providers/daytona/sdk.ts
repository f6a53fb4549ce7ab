// The entry of the bundle that holds Daytona's SDK. Nothing imports it but for its types.
export { Configuration, SandboxApi } from '@daytona/api-client';
export { Daytona, DaytonaError } from '@daytona/sdk';
export { version } from '@daytona/sdk/package.json';
export { FileSystemApi, ProcessApi } from '@daytona/toolbox-api-client';
export { WebSocket } from 'ws';
