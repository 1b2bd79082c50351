date: '2027-01-03'
seconds: 20
parameters: profile = full
