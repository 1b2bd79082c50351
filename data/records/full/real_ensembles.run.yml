date: '2027-01-03'
seconds: 222
parameters: profile = full
