// Loaded into the tests' Node.js processes. Most end within seconds, before optimised code has repaid its
// compilation, so only the hottest functions get it. Later versions of Node.js have no such flag.
if (process.versions.node.startsWith('20.'))
  require('node:v8').setFlagsFromString('--interrupt-budget=1000000');
