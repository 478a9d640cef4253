exports.activate = () => {
  const providers = [];
  const api = { registerCloudProvider: (provider) => providers.push(provider), refresh() {} };
  return {
    providers,
    get: (component, version) =>
      component === 'cloudexplorer' && version === 'v1'
        ? { available: true, api }
        : { available: false, reason: 'version-unknown' },
  };
};
