date: '2027-01-03'
seconds: 2
parameters: profile = full
