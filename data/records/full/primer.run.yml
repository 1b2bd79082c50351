date: '2027-01-03'
seconds: 3
parameters: profile = full
