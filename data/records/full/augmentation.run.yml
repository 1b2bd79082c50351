date: '2027-01-03'
seconds: 402
parameters: profile = full
