date: '2027-01-03'
seconds: 68
parameters: profile = full
