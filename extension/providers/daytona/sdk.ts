// The entry of the bundle that holds Daytona's SDK. Nothing imports it but for its types.
export { Configuration, SandboxApi } from '@daytona/api-client';
export { Daytona, DaytonaError, Process } from '@daytona/sdk';
export { FileSystemApi, ProcessApi } from '@daytona/toolbox-api-client';
