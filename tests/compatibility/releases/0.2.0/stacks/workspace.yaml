name: company
stacks: [platform, cluster]
